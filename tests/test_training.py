import numpy as np
import pytest

import core
from core.compute.streams import new_streams
from core.experiments import cost, training
from core.experiments.experiment import first_reaching, running_mean
from core.learning.algorithms.ppo import shuffle
from core.learning.returns import step_type

STEP = step_type(core.TASKS["cartpole"])

ALGORITHMS = ["reinforce", "actor-critic", "ppo"]


def assert_same_run(a, b):
    assert a.episode_lengths.tolist() == b.episode_lengths.tolist()
    assert [each.steps for each in a.checkpoints] == [each.steps for each in b.checkpoints]
    assert a.policy.weights.tobytes() == b.policy.weights.tobytes()
    assert a.critic.weights.tobytes() == b.critic.weights.tobytes()


@pytest.mark.parametrize(
    ("preset", "seeds", "least"),
    [
        ("default", 16, 475),
        ("textbook", 32, 440),
        ("actor-critic", 8, 475),
        ("ppo", 8, 475),
        ("tuned", 16, 475),
        ("rl-zoo", 4, 475),
        ("cleanrl", 4, 440),
        ("sb3-ppo", 4, 475),
    ],
)
def test_every_preset_learns(preset, seeds, least):
    runs = core.train(core.PRESETS[preset], range(seeds)).runs
    assert np.median([core.evaluate(run.policy).mean for run in runs]) >= least
    assert core.evaluate(runs[0].checkpoints[0].policy).mean < 60


@pytest.mark.parametrize(("task", "least"), [("acrobot", -90), ("pendulum", -150)])
def test_the_other_tasks_presets_learn(task, least):
    runs = core.train(core.PRESETS[task], range(3000, 3005)).runs
    assert np.median([core.evaluate(run.policy, greedy=True).mean for run in runs]) >= least
    assert np.isfinite(np.median([run.steps_to_solve for run in runs]))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("task", "least"), [("cartpole", 450), ("acrobot", -110), ("pendulum", -250)])
def test_every_algorithm_learns_every_task_from_its_starting_settings(task, least, algorithm):
    config = core.starting_config(task, algorithm)
    runs = core.train(config, range(3000, 3005)).runs
    assert (config.task, config.algorithm) == (task, algorithm)
    assert np.median([core.evaluate(run.policy, greedy=True).mean for run in runs]) >= least


@pytest.mark.parametrize("rule", ["learned", "by-state", "fixed"])
def test_sigma_starts_where_it_is_set_and_follows_its_rule(rule):
    [run] = core.train(core.Config(task="pendulum", episodes=20, sigma=0.7, sigma_rule=rule), [0]).runs
    seen = np.random.default_rng(0).uniform(-1, 1, (9, 3))
    first, last = (run.checkpoints[i].policy.mean_and_sigma(seen)[1] for i in (0, -1))
    assert first == pytest.approx(0.7)
    assert (last != first).all() == (rule != "fixed")
    assert (np.ptp(last) > 0) == (rule == "by-state")


def test_tuned_solves_within_15000_steps():
    assert np.median(core.train(core.PRESETS["tuned"], range(30)).steps_to_solve) <= 15_000


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_seed_repeats_bit_for_bit_however_it_is_run(algorithm, monkeypatch):
    config = core.Config(algorithm=algorithm, episodes=80)
    [alone] = core.train(config, [42], threads=1).runs
    among = core.train(config, [7, 42, 1], threads=3).runs
    assert_same_run(alone, among[1])
    assert among[0].episode_lengths.tolist() != alone.episode_lengths.tolist()
    monkeypatch.setattr(training, "TURN_SECONDS", 1e-5)
    assert_same_run(alone, core.train(config, [42]).runs[0])


def test_actor_critic_with_lambda_one_and_whole_episodes_is_reinforce():
    config = core.Config(episodes=80)
    same = config.replace(algorithm="actor-critic", gae_lambda=1, rollout_steps=500)
    assert_same_run(core.train(config, [1]).runs[0], core.train(same, [1]).runs[0])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_budgets_are_met_exactly(algorithm):
    [by_steps] = core.train(core.Config(algorithm=algorithm, steps=3001), [0]).runs
    [by_episodes] = core.train(core.Config(algorithm=algorithm, episodes=37, episodes_per_update=5), [0]).runs
    assert (by_steps.steps, len(by_episodes.episode_lengths)) == (3001, 37)
    assert (by_steps.episode_lengths.cumsum() <= by_steps.episode_ends).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"max_steps": 1},
        {"algorithm": "actor-critic", "rollout_steps": 1},
        {"algorithm": "ppo", "envs": 1, "rollout_steps": 5, "minibatches": 4},
    ],
)
def test_batches_of_one_sample_leave_finite_weights(settings):
    [run] = core.train(core.Config(episodes=30, **settings), [0]).runs
    assert np.isfinite(run.policy.weights).all()
    assert not run.diverged
    assert (run.policy.weights != run.checkpoints[0].policy.weights).any()


def test_a_diverged_run_is_reported_and_stays_in_the_statistics():
    wild = core.Config(
        learning_rate=10, critic_learning_rate=10, value_scale=1000, hidden=(256, 256, 256), episodes=20
    )
    experiment = core.train(wild, range(2))
    for run in experiment.runs:
        assert run.diverged
        assert np.isfinite(run.policy.prob_right(np.zeros((1, 4)))).all()
    assert np.isinf(experiment.steps_to_solve).all()
    assert not experiment.partial
    arms = core.compare({"wild": wild, "calm": core.Config()}, seeds=3, steps=60_000).arms
    assert [[trial.diverged for trial in arm.trials] for arm in arms] == [[True] * 3, [False] * 3]
    assert arms[0].summary["failed"].value == 1 > arms[1].summary["failed"].value


def test_a_collapse_is_reported_and_earlier_checkpoints_remain():
    runs = core.train(core.Config(baseline=False, standardise=False, learning_rate=0.01), range(30)).runs
    collapsed = [
        run for run in runs if np.isfinite(run.steps_to_solve) and core.evaluate(run.policy).mean < 250
    ]
    assert collapsed
    assert max(core.evaluate(each.policy).mean for run in collapsed for each in run.checkpoints) > 450


def test_checkpoints_are_bounded_denser_early_and_are_the_weights_of_their_time(experiment):
    checkpoints = experiment.runs[0].checkpoints
    gaps = np.diff([each.episodes for each in checkpoints])
    assert len(checkpoints) == cost.MAX_CHECKPOINTS
    assert 0 < gaps[0] < gaps[-1] / 10
    [shorter] = core.train(core.Config(episodes=checkpoints[9].episodes), [0]).runs
    assert shorter.policy.weights.tobytes() == checkpoints[9].policy.weights.tobytes()


def test_stopping_keeps_what_was_learned():
    watch = core.Watcher(lambda w: w.fraction > 0.001 and w.stop())
    stopped = core.train(core.Config(episodes=100_000), range(2), watch=watch)
    lengths = stopped.runs[0].episode_lengths
    assert stopped.partial
    assert 0 < len(lengths) < 100_000
    assert (
        lengths.tolist()
        == core.train(core.Config(episodes=len(lengths)), [0]).runs[0].episode_lengths.tolist()
    )


def test_orthogonal_layers_are_orthogonal():
    critic = (
        core.train(core.Config(episodes=1, hidden=(9, 5), orthogonal=True), [0]).runs[0].checkpoints[0].critic
    )
    first, second, last = (layer for layer, _ in critic.architecture.split(critic.weights))
    for product, gain in ((first @ first.T, 2), (second.T @ second, 2), (last.T @ last, 1)):
        np.testing.assert_allclose(product, gain * np.eye(len(product)), atol=1e-5)


def test_the_switches_do_what_they_say():
    states = np.random.default_rng(0).uniform(-0.05, 0.05, (20, 4))

    def untrained(**settings):
        return np.array(
            [
                run.checkpoints[0].policy.prob_right(states)
                for run in core.train(core.Config(episodes=1, **settings)).runs
            ]
        )

    assert np.abs(untrained() - 0.5).max() < 0.01 < 0.05 < np.abs(untrained(quiet_start=False) - 0.5).max()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_entropy_bonus_keeps_the_policy_undecided(algorithm):
    def entropy(bonus):
        runs = core.train(core.Config(algorithm=algorithm, episodes=150, entropy_bonus=bonus), range(4)).runs
        return np.mean([run.diagnostics["entropy"][-1] for run in runs])

    assert entropy(0) < 0.66 < entropy(10) <= np.log(2) + 1e-6


@pytest.mark.parametrize("passes", [1, 4])
def test_ppo_diagnostics_follow_the_step_size(passes):
    config = core.Config(algorithm="ppo", steps=5000, epochs=passes, minibatches=passes)
    frozen, moving = (
        core.train(config.replace(learning_rate=rate), [0]).runs[0].diagnostics for rate in (0, 0.03)
    )
    assert frozen["approx_kl"].max() == frozen["clip_fraction"].max() == 0
    assert moving["approx_kl"].mean() > 1e-3
    assert 0 < moving["clip_fraction"].mean() < 1


def test_shuffle_is_a_fair_permutation():
    batch, out, stream = np.zeros(3, STEP), np.zeros(3, STEP), new_streams(np.random.SeedSequence(0), 1)
    batch["reward"], orders = range(3), []
    for _ in range(3000):
        shuffle(batch, out, np.zeros(3, np.uint32), stream)
        orders.append(out["reward"].tolist())
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert counts == pytest.approx([500] * 6, abs=80)


def test_solving_needs_a_full_window():
    assert running_mean(np.arange(1, 31))[[0, 1, 29]].tolist() == [1, 1.5, 20.5]
    assert first_reaching(np.full(19, 500), 475) is None
    assert first_reaching(np.array([0, 0] + [500] * 30), 475) == 20


def test_an_evaluation_episode_does_not_depend_on_how_many_are_played(small_experiment):
    policy = small_experiment.runs[0].policy
    few, many = core.evaluate(policy, 5, record=True), core.evaluate(policy, 80)
    assert few.lengths.tolist() == many.lengths[:5].tolist()
    np.testing.assert_allclose(few.trail(3)["pi"][:, 1], policy.prob_right(few.trail(3)["state"]), rtol=1e-6)
