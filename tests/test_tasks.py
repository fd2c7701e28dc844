"""Every task against Gymnasium, and what its description says."""

import math
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import core
from core.compute.exponential import exp
from core.compute.scalars import cos, sin, sin_cos
from core.compute.streams import logistic, new_streams, normal, uniform
from core.experiments.evaluation import simulate
from core.learning.learner import UNLIMITED, gather, new_learner
from core.nn.weights import starting_weights
from core.settings.notation import read_config, write_config
from core.tasks import acrobot, cartpole, pendulum
from core.tasks.task import CUT_OFF, terminated

every_task = pytest.mark.parametrize("task", core.TASKS.values(), ids=core.TASKS)


def gymnasium_returns(task, choose, episodes=50):
    gym, returns = gymnasium.make(core.TASKS[task].env_id), []
    for seed in range(episodes):
        seen, total, done = gym.reset(seed=seed)[0], 0, False
        while not done:
            seen, reward, ended, truncated, _ = gym.step(choose(seen))
            total, done = total + reward, ended or truncated
        returns.append(total)
    return returns


def for_gymnasium(task, action):
    return np.array([action], float) if task.actions.is_continuous else int(action)


class Random(core.Policy):
    def __init__(self, task):
        self.task, self.rng = task.name, np.random.default_rng(0)

    def distribution(self, observations):
        actions, rows = core.TASKS[self.task].actions, len(observations)
        if actions.is_continuous:
            return np.column_stack([self.rng.uniform(*actions.values, rows), np.zeros(rows)])
        return np.full((rows, len(actions.names)), 1 / len(actions.names))


@every_task
@pytest.mark.parametrize("is_random", [True, False])
def test_every_step_matches_gymnasium(task, is_random):
    gym = gymnasium.make(task.env_id)
    episodes = core.evaluate(Random(task) if is_random else core.controller(task.name), 4, record=True)
    for seed in range(4):
        gym.reset(seed=seed)
        trail = episodes.trail(seed)
        assert trail["state"][0].tolist() == gym.unwrapped.state.tolist()
        after = task.observe([*trail["state"][1:], episodes.final_states[seed]])
        for number, (moment, expected) in enumerate(zip(trail, after, strict=True), 1):
            gym.unwrapped.state = moment["state"].copy()  # or chaos would magnify the rounding
            seen, reward, ended, truncated, _ = gym.step(for_gymnasium(task, moment["action"]))
            np.testing.assert_allclose(task.observe(gym.unwrapped.state)[0], expected, rtol=0, atol=1e-10)
            np.testing.assert_allclose(seen, expected, rtol=1e-6, atol=1e-6)
            assert moment["reward"] == pytest.approx(reward, rel=1e-6)
            assert (ended or truncated) == (number == len(trail))
        assert ended == terminated(episodes.endings[seed])
        assert episodes.returns[seed] == pytest.approx(trail["reward"].sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("file", "ours", "theirs", "action"),
    [
        (
            cartpole,
            {"pole_mass": 2.0, "half_length": 1.5, "force": 4.0},
            {"masspole": 2.0, "length": 1.5, "force_mag": 4.0, "total_mass": 3.0, "polemass_length": 3.0},
            1,
        ),
        (
            acrobot,
            {"upper_mass": 2.0, "lower_mass": 0.7, "inertia": 1.5, "torque": 3.0},
            {"LINK_MASS_1": 2.0, "LINK_MASS_2": 0.7, "LINK_MOI": 1.5, "AVAIL_TORQUE": [-3.0, 0.0, 3.0]},
            0,
        ),
        (pendulum, {"gravity": 7.0, "mass": 0.5, "length": 1.5}, {"g": 7.0, "m": 0.5, "l": 1.5}, 3.5),
    ],
)
def test_changed_physics_and_wild_states_match_gymnasium(file, ours, theirs, action):
    task = file.TASK
    gym = gymnasium.make(task.env_id).unwrapped
    vars(gym).update(theirs)
    for state in np.random.default_rng(0).uniform(-14, 14, (100, len(task.state))):
        gym.reset()
        gym.state = state
        _, expected, ended, *_ = gym.step(for_gymnasium(task, action))
        after, reward, outcome = file.step(task.physics._replace(**ours), tuple(state), action)
        np.testing.assert_allclose(task.observe(after), task.observe(gym.state), atol=1e-8)
        assert (reward, terminated(outcome)) == (pytest.approx(expected), ended)


@every_task
def test_training_plays_the_same_task_and_logs_gymnasiums_returns(task):
    config = core.Config(task=task.name, episodes_per_update=3, scale_inputs=False, max_steps=40)
    weights = starting_weights(config, np.random.default_rng(0))
    learner = new_learner(config, weights, np.random.SeedSequence(0))
    batch = learner.buffer[: gather(learner, 3)]
    log, gym, start = learner.envs.log[:3], gymnasium.make(task.env_id).unwrapped, 0
    for total, _, end in log.tolist():
        gym.reset()
        first = batch["inputs"][start].astype(float)
        angles = len(task.observation) - len(task.state)
        gym.state = np.append(
            np.arctan2(first[1 : 2 * angles : 2], first[: 2 * angles : 2]), first[2 * angles :]
        )
        assert (np.abs(gym.state) <= task.start_widths).all()
        seen, rewards, *_ = zip(
            *(gym.step(for_gymnasium(task, a)) for a in batch["action"][start:end]), strict=True
        )
        np.testing.assert_allclose(batch["next_inputs"][start:end], seen, atol=1e-3)
        assert total == pytest.approx(sum(rewards), rel=1e-4)
        start = end
    assert gather(learner, UNLIMITED) == len(learner.buffer)


@every_task
def test_the_description_is_true(task):
    spec, gym = gymnasium.spec(task.env_id), gymnasium.make(task.env_id)
    assert (task.cap, task.threshold) == (spec.max_episode_steps, spec.reward_threshold)
    assert gym.observation_space.shape == (len(task.observation),)
    returns = core.evaluate(Random(task), 2000).returns
    assert returns.mean() == pytest.approx(task.random_mean, abs=0.1 * task.random_spread)
    assert returns.std() == pytest.approx(task.random_spread, rel=0.25)
    assert task.return_range[0] <= returns.min() <= returns.max() <= task.return_range[1]


@every_task
def test_the_controller_solves_the_task_in_gymnasium_and_stays_in_the_picture(task):
    policy = core.controller(task.name)
    returns = gymnasium_returns(task.name, lambda seen: policy.greedy_action(seen)[0], 10)
    episodes = core.evaluate(policy, 10, record=True)
    assert np.mean(returns) == pytest.approx(episodes.mean, rel=0.02)
    assert np.mean(returns) >= task.solved
    left, right, bottom, top = task.drawing.view
    joints = task.drawing.joints(episodes.trail(0)["state"])
    assert ((joints >= (left, bottom)) & (joints <= (right, top))).all()
    np.testing.assert_allclose(np.linalg.norm(np.diff(joints, axis=1), axis=2), 1)


def test_value_iteration_reaches_the_known_optimum():
    assert core.evaluate(core.optimal_policy("pendulum")).mean == pytest.approx(-128.9, abs=0.5)


def test_evaluation_lengths_are_gymnasiums_returns(small_experiment):
    policy = small_experiment.runs[0].policy
    episodes = core.evaluate(policy, 10, greedy=True)
    expected = gymnasium_returns("cartpole", lambda seen: policy.greedy_action(seen)[0], 10)
    assert episodes.lengths.tolist() == episodes.returns.tolist() == expected


@every_task
def test_a_longer_horizon_goes_on_from_the_cap(task):
    policy = (
        core.controller(task.name)
        if task.can_fail
        else core.train(core.Config(task=task.name, episodes=1, learning_rate=0), [0]).runs[0].policy
    )
    usual, long = (core.evaluate(policy, 2, True, max_steps=cap, record=True) for cap in (None, 10_000))
    assert usual.endings.tolist() == [CUT_OFF] * 2
    assert long.lengths.min() > task.cap
    np.testing.assert_equal(long.trail(1)["state"][: task.cap], usual.trail(1)["state"])


def test_the_pole_falls_before_the_cap_or_the_track_counts():
    episodes = simulate(core.lqr_policy(), [[0, 0, 0, 0], [2.5, 0, 0.3, 0], [-2.41, 0, 0, 0]], max_steps=1)
    assert episodes.endings.tolist() == [CUT_OFF, cartpole.POLE_FELL, cartpole.LEFT_TRACK]


def test_defaults_follow_the_task_and_chosen_values_stay():
    assert core.Config(task="pendulum").max_steps == 200
    assert core.Config(epochs=7).replace(task="pendulum") == core.Config(task="pendulum", epochs=7)
    assert core.Config(task="pendulum").replace(task="cartpole") == core.Config()
    assert core.Config(task="pendulum").idle_notes() == []
    assert core.Config(sigma=2).idle_notes() == ["sigma has no effect with discrete actions."]
    long = core.Config(task="pendulum", max_steps=500)
    assert write_config(long) == "default task=pendulum max_steps=500"
    assert read_config(write_config(long)) == long


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: core.Config(task="lander"), "task"),
        (lambda _: core.starting_config("pendulum", "dqn"), "algorithm"),
        (lambda _: core.optimal_policy("acrobot"), "too many state variables"),
        (lambda p: p.prob_right([[1, 0, 0]]), "mean_and_sigma"),
        (lambda p: p.probabilities([[1, 0, 0]]), "continuous"),
        (lambda p: p.greedy_action([[0, 0]]), r"shape \(n, 3\)"),
        (lambda p: core.evaluate(p, physics=core.Physics()), "physics for Pendulum"),
        (lambda p: core.evaluate(p, max_steps=10_001), "max_steps"),
        (lambda p: core.evaluate(p, 1000, max_steps=10_000, record=True), "limit"),
        (lambda _: core.evaluate(core.Policy()), "must define"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(core.Refusal, match=cause):
        call(core.controller("pendulum"))


def test_settings_and_tasks_load_without_numba():
    code = "import sys, core; core.PRESETS, core.TASKS; assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1]).returncode == 0


def test_series_for_sine_and_cosine_is_exact_to_rounding():
    for angle in np.linspace(-0.3, 0.3, 61):
        assert sin_cos(angle) == pytest.approx((math.sin(angle), math.cos(angle)), rel=0, abs=3e-16)
    angles = np.random.default_rng(0).uniform(-7, 7, 10_000)
    np.testing.assert_allclose(
        [sin(angles), cos(angles)], [np.sin(angles), np.cos(angles)], rtol=0, atol=1e-15
    )
    enormous = np.geomspace(1, 1e300, 1000)
    assert np.abs([sin(enormous), cos(enormous)]).max() <= 1 + 1e-15


def test_the_exponential_is_exact_to_rounding_and_keeps_nan():
    numbers = np.linspace(-60, 60, 5001, dtype=np.float32)
    np.testing.assert_allclose([exp(x) for x in numbers], np.exp(numbers.astype(float)), rtol=2e-7)
    assert exp(np.float32(0)) == 1 and np.isnan(exp(np.float32("nan")))
    assert 0 < exp(np.float32("-inf")) < 1e-20 < 1e20 < exp(np.float32("inf")) < np.inf


@pytest.mark.parametrize(("draw", "name"), [(uniform, "uniform"), (normal, "norm"), (logistic, "logistic")])
def test_streams_have_their_distributions(draw, name):
    from scipy.stats import kstest

    streams = new_streams(np.random.SeedSequence(0), 2)
    first, second = ([draw(streams, index) for _ in range(5000)] for index in (0, 1))
    assert kstest(first, name).pvalue > 0.001
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
