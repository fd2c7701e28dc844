"""REINFORCE's estimators, and one of the user's own, against worked arithmetic and plain NumPy."""

import signal
import sys
import threading

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import core
from core.files.experiments import to_bytes
from core.learning.baselines import new_baseline, subtract_baseline
from core.learning.returns import credit_rewards_to_go, credit_whole_episodes, estimate_advantages, step_type
from core.settings.notation import read_config, write_config

QUICK = core.Config(steps=1500, hidden=(8,))


def advantages(batches, **changes):
    """Of the last of these batches. Each is a list of episodes, and each episode a list of rewards."""
    config = core.Config(episodes_per_update=2, gamma=1).replace(**changes)
    baseline = new_baseline(config)
    for episodes in batches:
        batch = np.zeros(sum(map(len, episodes)), step_type(core.TASKS["cartpole"]))
        batch["reward"] = np.concatenate(episodes)
        batch["outcome"][np.cumsum([len(each) for each in episodes]) - 1] = 1
        estimate_advantages(batch, 1, config.gamma, 1.0)
        (credit_rewards_to_go if config.reward_to_go else credit_whole_episodes)(batch)
        subtract_baseline(baseline, batch)
    return batch["advantage"].tolist()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"baseline": "none"}, [3, 2, 6, 9, 6, 3]),
        ({"baseline": "none", "reward_to_go": False}, [3, 3, 6, 9, 9, 9]),
        ({"baseline": "none", "reward_to_go": False, "gamma": 0.5}, [2, 2, 6, 5.25, 5.25, 5.25]),
        ({"baseline": "rloo", "reward_to_go": False}, [-4.5, -4.5, 0, 4.5, 4.5, 4.5]),
        ({"baseline": "rloo"}, [-4.5, 2 - 3, 0, 4.5, 6 - 1, 3]),
        ({"baseline": "grpo", "reward_to_go": False, "sample_deviation": True}, [-1, -1, 0, 1, 1, 1]),
        ({"baseline": "grpo", "reward_to_go": False}, np.array([-3, -3, 0, 3, 3, 3]) / 6**0.5),
    ],
)
def test_worked_examples(changes, expected):
    assert advantages([[[1, 2], [6], [3, 3, 3]]], **changes) == pytest.approx(expected, abs=1e-3)


def test_the_running_mean_is_of_earlier_batches_alone():
    assert advantages([[[10]]], baseline="running-mean") == [10]
    assert advantages([[[10]], [[1, 1]]], baseline="running-mean") == [-8, -9]
    assert advantages([[[10]], [[29]], [[0]]], baseline="running-mean") == pytest.approx([-38 / 1.9])


@pytest.mark.parametrize("baseline", ["rloo", "grpo"])
def test_a_group_with_nothing_to_compare_gives_no_push(baseline):
    assert advantages([[[1, 2]]], baseline=baseline) == [0, 0]
    assert advantages([[[-100, -0.1]] * 3], baseline=baseline) == pytest.approx([0] * 6, abs=1e-6)


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=6), min_size=2, max_size=5))
def test_group_baselines_against_a_padded_table(episodes):
    returns = np.array([np.cumsum((each + [0] * 6)[5::-1])[::-1] for each in episodes], float)
    played = np.array([np.arange(6) < len(each) for each in episodes])
    others = np.array([np.delete(returns, i, 0).mean(0) for i in range(len(returns))])
    assert advantages([episodes], baseline="rloo") == pytest.approx((returns - others)[played], abs=1e-4)
    scores = (returns - returns.mean(0)) / (returns.std(0) + 1e-4)
    assert advantages([episodes], baseline="grpo") == pytest.approx(scores[played], abs=1e-4)


def test_on_and_off_keep_their_meaning():
    assert read_config("baseline=on") == read_config("baseline=critic") == core.Config()
    assert read_config("baseline=off") == read_config("baseline=none") == core.Config(baseline=False)
    idle = core.Config(algorithm="ppo", baseline="grpo", standardise=False)
    assert not idle.applies("sample_deviation")
    with pytest.raises(core.Refusal, match="one of none, running-mean, critic, rloo, grpo"):
        core.Config(baseline="mean")
    with pytest.raises(core.Refusal, match="episodes_per_update must be 2 or more"):
        core.Config(baseline="rloo")


def batches_of(config, seeds=1):
    seen = []
    experiment = core.train(config, seeds, advantage=lambda batch: seen.append(batch) or batch.advantages)
    return seen, experiment


@pytest.mark.parametrize(("least", "episodes"), [(100, 1), (100, 4), (1, 1), (700, 2)])
def test_a_batch_in_steps_is_the_fewest_whole_episodes_that_reach_it(least, episodes):
    seen, experiment = batches_of(core.Config(batch_steps=least, episodes_per_update=episodes, episodes=80))
    for batch in seen[:-1]:
        lengths = np.bincount(batch.episode_ids)
        assert len(batch) >= least and len(lengths) >= episodes
        assert lengths[:-1].sum() < least or len(lengths) == episodes
    lengths = np.concatenate([np.bincount(batch.episode_ids) for batch in seen])
    assert lengths.tolist() == experiment.runs[0].episode_lengths.tolist()


def test_a_linear_policy_balances_the_pole_and_keeps_a_deep_critic():
    experiment = core.train(core.Config(linear_policy=True, learning_rate=0.05), 6)
    run = core.load(to_bytes(experiment)).runs[0]
    assert (run.policy.architecture.sizes, run.critic.architecture.sizes) == ((4, 2), (4, 64, 1))
    assert np.median([core.evaluate(each.policy).mean for each in experiment.runs]) > 400


@pytest.mark.parametrize(
    ("task", "algorithm"),
    [("cartpole", "reinforce"), ("cartpole", "actor-critic"), ("acrobot", "ppo"), ("pendulum", "ppo")],
)
def test_handing_back_the_advantages_gives_the_built_in_run(task, algorithm):
    config = QUICK.replace(task=task, algorithm=algorithm, max_steps=30, steps=1501)
    seen, experiment = batches_of(config, [7])
    [ours], [built_in] = experiment.runs, core.train(config, [7]).runs
    for net in ("policy", "critic"):
        assert getattr(ours, net).weights.tolist() == getattr(built_in, net).weights.tolist()

    for batch in seen:
        assert batch.seed == 7 and np.isin(np.diff(batch.episode_ids), (0, 1)).all()
        is_last = np.append(np.diff(batch.episode_ids) > 0, True)
        assert not (batch.terminated | batch.truncated)[~is_last].any()
        assert not batch.next_values[batch.terminated].any()
        following = np.where(is_last, batch.next_values, np.roll(batch.returns, -1))
        assert batch.returns == pytest.approx(batch.rewards + batch.gamma * following, abs=1e-3)
    assert seen[0].values == pytest.approx(ours.checkpoints[0].critic.value(seen[0].observations), abs=1e-3)


def replayed(batch, episode, **constants):
    """The episode's observations, and those that Gymnasium gives for its start and its actions."""
    ours = batch.observations[batch.episode_ids == episode]
    env = gymnasium.make("CartPole-v1").unwrapped
    env.reset()
    vars(env).update(constants, state=ours[0])
    actions = batch.actions[batch.episode_ids == episode]
    return ours[1:], np.array([env.step(int(action))[0] for action in actions[:-1]])


def test_each_episode_of_parallel_environments_is_together_and_in_order():
    [batch], _ = batches_of(core.PRESETS["ppo"].replace(steps=256))
    assert batch.episode_ids[-1] >= 8
    for episode in np.flatnonzero(np.bincount(batch.episode_ids) > 1):
        np.testing.assert_allclose(*replayed(batch, episode), atol=1e-4)


def test_an_estimator_in_numpy_makes_the_same_step_as_its_setting():
    def leave_one_out(batch):
        first = np.flatnonzero(np.diff(batch.episode_ids, prepend=-1))
        totals = batch.returns[first]
        return (totals - (totals.sum() - totals) / (len(totals) - 1))[batch.episode_ids]

    config = core.Config(episodes=12, episodes_per_update=4, standardise=False, optimiser="sgd")
    ours = core.train(config, 1, advantage=leave_one_out)
    setting = core.train(config.replace(baseline="rloo", reward_to_go=False), 1)
    np.testing.assert_allclose(ours.runs[0].policy.weights, setting.runs[0].policy.weights, atol=1e-6)
    assert core.load(to_bytes(ours)).advantage == ours.advantage == "leave_one_out"
    assert core.load(to_bytes(setting)).advantage is None


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (lambda batch: batch.returns[:, None], r"the shape \(\d+, 1\)"),
        (lambda batch: batch.returns[1:], "one number for each step"),
        (lambda batch: 1.0, r"the shape \(\)"),
        (lambda batch: None, "returned None, which is not an array of numbers"),
        (lambda batch: [batch.returns, [1]], "not an array of numbers"),
        (lambda batch: batch.returns * 1j, "not an array of numbers"),
        (lambda batch: np.where(batch.terminated, np.nan, 1), "NaN or infinity for 1 of .* on seed 0"),
        (lambda batch: np.full(len(batch), np.inf), "NaN or infinity"),
        ("returns", "must be a function"),
    ],
)
def test_a_bad_answer_is_refused_by_cause(estimator, cause):
    with pytest.raises(core.Refusal, match=cause):
        core.train(QUICK, 2, advantage=estimator)


def test_the_users_own_error_arrives_with_their_frame():
    def divide(batch):
        return len(batch) // 0

    with pytest.raises(ZeroDivisionError) as caught:
        core.train(QUICK, 2, advantage=divide)
    assert caught.traceback[-1].name == "divide"


def test_a_debugger_on_the_calling_thread_sees_inside():
    def estimator(batch):
        return batch.returns

    calls, usual = set(), sys.gettrace()
    core.train(QUICK, 1, advantage=estimator)
    sys.settrace(lambda frame, *_: calls.add((frame.f_code.co_name, threading.get_ident())))
    try:
        core.train(QUICK, 2, advantage=estimator)
    finally:
        sys.settrace(usual)
    assert ("estimator", threading.get_ident()) in calls


@pytest.mark.filterwarnings("error")
def test_ctrl_c_and_stop_end_it(request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    core.train(QUICK, 1, advantage=lambda batch: batch.returns)
    long = core.PRESETS["default"].replace(steps=10**6, batch_steps=50_000)  # most of its time is compiled
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        core.train(long, 50, advantage=lambda batch: batch.returns)
    watch = core.Watcher(lambda watch: watch.fraction > 0 and watch.stop())
    assert core.train(long, 2, advantage=lambda batch: batch.returns, watch=watch).partial


def test_changing_a_batch_changes_nothing_else():
    def vandal(batch):
        kept = batch.advantages.copy()
        batch.returns[:], batch.rewards[:], batch.observations[:] = 0, 0, 0
        return kept

    ours, built_in = core.train(QUICK, 1, advantage=vandal), core.train(QUICK, 1)
    assert ours.runs[0].critic.weights.tolist() == built_in.runs[0].critic.weights.tolist()


def test_settings_that_an_estimator_replaces_are_named():
    with pytest.warns(UserWarning, match="baseline and reward_to_go have no effect"):
        core.train(QUICK.replace(baseline=False), 1, advantage=lambda batch: batch.returns)
    with pytest.raises(core.Refusal, match="not both"):
        core.train(QUICK.replace(mistake="sign"), 1, advantage=lambda batch: batch.returns)


def test_training_with_other_physics_follows_gymnasium_with_them():
    config = core.Config(episodes=1, physics=core.Physics(half_length=1, gravity=5))
    [batch], experiment = batches_of(config)
    np.testing.assert_allclose(*replayed(batch, 0, length=1, polemass_length=0.1, gravity=5), atol=1e-4)
    assert write_config(config) == "default episodes=1 physics=gravity:5+half_length:1"
    assert read_config(write_config(config)) == config == config.replace(physics="half_length:1, gravity:5")
    assert core.train(core.Config(episodes=1), 1, physics={"half_length": 1, "gravity": 5}).config == config

    policy = core.load(to_bytes(experiment)).runs[0].policy
    own, named, usual = (
        core.evaluate(policy, physics=p).mean for p in (None, config.constants, core.Physics())
    )
    assert own == named != usual
    assert config.replace(task="pendulum").physics == ()


@pytest.mark.parametrize(
    ("physics", "cause"),
    [
        ("length:1", "has no length. It has gravity"),
        ("gravity", "changes such as"),
        ("gravity:nan", "from 0 to 1000"),
        ({"half_length": 0}, "from 0.001 to 1000"),
        (core.TASKS["pendulum"].physics, "physics for CartPole must be like"),
    ],
)
def test_bad_physics_is_refused(physics, cause):
    with pytest.raises(core.Refusal, match=cause):
        core.Config(physics=physics)


@settings(max_examples=40)
@given(
    baseline=st.sampled_from(["none", "running-mean", "critic", "rloo", "grpo"]),
    reward_to_go=st.booleans(),
    linear_policy=st.booleans(),
    episodes_per_update=st.integers(2, 5),
    batch_steps=st.none() | st.integers(1, 300),
    max_steps=st.integers(1, 40),
    steps=st.none() | st.integers(1, 900),
    mistake=st.sampled_from([None, *core.MISTAKES]),
    algorithm=st.sampled_from(["reinforce", "reinforce", "ppo"]),
)
def test_any_mix_spends_its_budget_exactly(**changes):
    config = core.Config(episodes=23, hidden=(5,), envs=3, rollout_steps=7, **changes)
    [run] = core.train(config, 1).runs
    assert run.steps == config.steps if config.steps else len(run.episode_lengths) == 23
    assert np.isfinite(run.policy.weights).all() and not run.diverged
    assert read_config(write_config(config)).tidied() == config.tidied()
