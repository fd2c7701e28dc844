"""The sentences of Gradients, Evaluate, Policy and Compare, each against the figures beside it."""

import gzip

import numpy as np
import pytest

import core
from core.analysis import baseline, gradients
from core.analysis.comparison import Arm, Comparison
from core.analysis.habits import habits
from core.analysis.scores import both_ways, describe
from core.analysis.statistics import Estimate
from core.analysis.trials import Trial
from ui import exports


def study(without, with_one, error=1.0, failures=4096):
    findings = (
        gradients.Finding(
            name, 1, Estimate(0), Estimate(noise, 0.95 * noise, 1.05 * noise), 0, 0, np.zeros(0)
        )
        for name, noise in ((gradients.TO_GO, without), (gradients.BASELINE, with_one))
    )
    return gradients.Study(tuple(findings), error, failures)


@pytest.mark.parametrize(
    ("noises", "stage", "words"),
    [
        ((3, 2), 5, "A baseline cuts the noise from 3.0× to 2.0×: one episode with it is worth 2.2 without."),
        ((3.4, 15.3), 0, "A baseline raises the noise from 3.4× to 15.3× here. This critic is untrained"),
        ((2, 4), 5, "A baseline raises the noise from 2.0× to 4.0× here. This critic is far out"),
        ((3, 2.9), 5, "We cannot tell"),
        ((0, 0), 5, "We cannot tell"),
    ],
)
def test_what_a_baseline_does(noises, stage, words, experiment):
    assert baseline.verdict(study(*noises), 1, experiment.runs[0].checkpoints[stage]).startswith(words)


@pytest.mark.parametrize(("error", "degrees"), [(0, 0), (0.2, 30), (0.4, 180), (0.9, 180), (np.inf, 180)])
def test_a_mean_that_could_be_zero_can_point_any_way(error, degrees):
    assert gradients.chance_degrees(error) == pytest.approx(degrees)


def test_noise_that_swamps_an_unbiased_estimator_is_not_called_bias():
    """Most of this noise lies along the gradient, so the mean often comes out pointing backwards."""
    random, along = np.random.default_rng(0), np.array([1.0, 0.0])
    reference, findings = gradients._Reference(along, along[::-1], 1.0, 0.01, 4096), []
    for _ in range(500):
        pool = gradients._Pool()
        for vector in (draws := along + random.normal(0, (15, 1), (gradients.GROUPS, 2))):
            pool.add(vector)
        points = np.column_stack([draws, (draws**2).sum(axis=1)])
        findings.append(gradients._finding(gradients.WHOLE, 1, pool, points, reference))
    assert np.mean([each.bias > 90 for each in findings]) > 0.25
    assert np.mean([each.bias > each.chance for each in findings]) < 0.01


def test_a_configuration_that_mostly_never_solves_is_not_said_to_solve_sooner():
    def arm(name, solvers):
        steps = [9000 if seed < solvers else np.inf for seed in range(30)]
        trials = (Trial(seed, 500, each, False, np.zeros(1)) for seed, each in enumerate(steps))
        return Arm(name, core.Config(), tuple(trials))

    verdict = Comparison((arm("A", 17), arm("B", 13), arm("C", 0))).verdict
    assert verdict.startswith("A and B both solve it more often than C")


def test_a_vague_study_is_blamed_on_its_true_cause(experiment):
    last = experiment.runs[0].checkpoints[-1]
    assert baseline.why_vague(study(1, 1, failures=3), last).startswith("3 of 4,096 episodes failed")
    assert "only to 40°" in baseline.why_vague(study(1, 1, error=40), last)
    runs = core.train(core.Config(learning_rate=3, episodes=100), range(8)).runs
    stuck = min(runs, key=lambda run: run.episode_lengths[-20:].mean())
    assert "all but certain of every action" in baseline.why_vague(
        study(1, 1, error=40), stuck.checkpoints[-1]
    )


@pytest.mark.parametrize("task", core.TASKS)
def test_evaluates_sentence_counts_the_episodes_beside_it(task):
    policy = core.train(core.Config(task=task, steps=300), [0]).runs[0].policy
    sampled, greedy = both_ways(policy, cap := core.TASKS[task].cap)
    words = describe(sampled, greedy, cap)
    assert words.startswith(f"It scores {sampled.mean:,.0f} with sampled actions and {greedy.mean:,.0f} with")
    ended = (sampled.endings == 1).sum()
    expected = {
        "cartpole": f"pole fell in {ended}",
        "acrobot": f"goal in {ended} of 50",
        "pendulum": "about -1,230",
    }
    assert expected[task] in words


def test_a_controllers_habits_are_its_own():
    assert habits(core.lqr_policy()) == (
        "This policy scores 500. It favours the same action as a classical controller in 100% of its steps, "
        "and is nearly sure (P ≥ 0.9) in 100%."
    )
    untrained = (
        core.train(core.Config(task="pendulum", steps=1, sigma=0.5), [0]).runs[0].checkpoints[0].policy
    )
    assert habits(untrained).endswith("in 0% of its steps, and its spread σ averages 0.50.")


def test_packed_curves_are_the_plain_ones(small_experiment):
    plain = core.to_csv(core.curves_frame(small_experiment))
    assert gzip.decompress(exports.packed_curves(small_experiment)).decode() == plain
