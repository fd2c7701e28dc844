"""The area under a curve, comparisons of finished runs, wide sweeps and the public gradient study."""

import threading
from itertools import groupby

import numpy as np
import pytest

import core
from core.analysis import gradients
from core.analysis.one_update import one_update
from core.experiments.experiment import mean_height
from core.settings.questions import QUESTIONS

SHORT = core.Config(steps=3000, hidden=8)


@pytest.mark.parametrize(("budget", "area"), [(10, 100), (20, 250), (30, 500), (50, 1100)])
def test_the_area_of_a_worked_curve(budget, area):
    """Level at 10 until step 10, up to 30 at step 30, and level again."""
    assert mean_height(np.array([10, 30]), np.array([10.0, 30.0]), budget) == area / budget


def test_the_area_of_worked_episodes_in_a_comparison():
    """Lengths of 10, 30 and 20 end at steps 10, 40 and 60, with running means of 10, 20 and 20."""
    curves = {"a": [[10, 30, 20]], "b": [[60]]}
    by_steps, by_episodes = core.compare(curves, steps=60), core.compare(curves | {"b": [[5, 5, 5]]})
    assert by_steps.arms[0].areas == pytest.approx([(10 * 10 + 30 * 15 + 20 * 20) / 60])
    assert by_episodes.arms[0].areas == pytest.approx([(10 + 15 + 20) / 3])
    assert by_steps.arms[0].scores == [20]


@pytest.mark.parametrize(
    "config", [SHORT, core.PRESETS["pendulum"].replace(steps=20_000)], ids=["cart", "ppo"]
)
def test_an_experiments_area_is_its_curves_mean_over_every_step(config):
    experiment = core.train(config, 2)
    for run, area in zip(experiment.runs, experiment.area, strict=True):
        means = [
            run.episode_returns[max(end - 20, 0) : end].mean() for end in range(1, len(run.episode_ends) + 1)
        ]
        assert area == pytest.approx(
            np.interp(np.arange(config.steps) + 0.5, run.episode_ends, means).mean(), 1e-3
        )


def test_an_unfinished_seed_has_no_area():
    stopped = core.train(
        core.Config(episodes=50_000), 2, watch=core.Watcher(lambda w: w.fraction and w.stop())
    )
    assert np.isnan(stopped.area).all()
    with pytest.raises(core.Refusal, match="stopped early"):
        core.compare({"a": stopped, "b": SHORT})


def test_a_finished_experiment_gets_the_figures_that_its_configuration_would():
    trained = core.compare({"a": SHORT, "b": SHORT.replace(gamma=0.5)}, 4, 3000).arms[0]
    experiment = core.train(SHORT, [each.seed for each in trained.trials])
    again = core.compare({"b": SHORT.replace(gamma=0.5), "a": experiment}, 6)
    assert again.budget == ("steps", 3000) and again.is_evaluated and not again.notes
    assert [each.figures for each in again.arms[1].trials] == [each.figures for each in trained.trials]
    assert "4 to 6 seeds each" in repr(again)


def test_longer_runs_count_only_as_far_as_the_shortest():
    long = core.train(SHORT.replace(steps=60_000, hidden=64), 6)
    comparison = core.compare({"long": long, "short": core.train(SHORT.replace(hidden=64), 6)})
    first, second = comparison.arms
    assert np.isfinite(long.steps_to_solve).any() and not first.solvers
    assert first.areas.tolist() == second.areas.tolist(), "they are the same runs up to there"
    assert first.scores.tolist() == second.scores.tolist()
    assert "only as far as 3,000 steps" in comparison.verdict and "for “long”" in comparison.verdict


def test_outside_curves_are_held_to_the_same_yardstick_as_training(experiment):
    curves = [run.episode_lengths.tolist() for run in experiment.runs]
    comparison = core.compare({"ours": experiment, "theirs": curves, "new": core.Config(gamma=0.9)}, 2)
    ours, theirs, new = comparison.arms
    assert comparison.budget == ("episodes", 600) and new.config.steps is None
    assert ours.scores.tolist() == theirs.scores.tolist() == [np.mean(each[-20:]) for each in curves]
    assert theirs.areas.tolist() == experiment.area.tolist()
    assert theirs.steps_to_solve.tolist() == experiment.steps_to_solve.tolist()
    assert comparison.differing_settings["gamma"] == [0.99, ..., 0.9]
    assert set(comparison.frame().query("name == 'theirs'")["settings"]) == {""}


@pytest.mark.parametrize("logging", ["means", "capped"])
def test_the_same_runs_logged_another_way_are_not_called_worse(logging):
    runs = core.train(core.Config(steps=40_000), 30)

    def logged(run):
        if logging == "capped":
            return core.Curve(run.episode_returns.clip(0, 200), steps=run.episode_ends)
        means = [run.episode_returns[max(n - 100, 0) : n].mean() for n in range(1, len(run.episode_ends) + 1)]
        return core.Curve(np.array(means), steps=run.episode_ends, averaged=True, window=100)

    comparison = core.compare({"ours": runs, "theirs": [logged(run) for run in runs.runs]})
    [pair] = comparison.pairs
    assert pair.area.difference.low > 0, "the figures alone would mislead"
    assert not any(contrast.winner for contrast in pair.contrasts.values())
    assert "different kinds" in comparison.verdict and "not measured for “theirs”" in comparison.verdict


def test_real_logs_from_stable_baselines3_can_be_compared(data):
    logs = core.read_log(*(data / "logs/sb3_ppo_defaults").iterdir())
    comparison = core.compare({"SB3": logs, "Ours": core.PRESETS["sb3-ppo"]}, 6, steps=10_000)
    theirs, ours = (arm.summary["area"].value for arm in comparison.arms)
    assert theirs == pytest.approx(ours, rel=0.3)
    assert comparison.verdict.startswith("There are too few seeds of SB3")


@pytest.mark.parametrize(
    ("other", "options", "cause"),
    [
        ("ppo", {}, "must be a Config"),
        (None, {}, "must be a Config"),
        ([], {}, "1 to 100 curves"),
        ([[1, np.nan]], {}, "NaN"),
        ([[20] * 10], {"steps": 5000}, "ends after 200 steps"),
        (core.Curve(-np.ones(9), task="pendulum"), {}, "one task"),
        (core.Curve(np.ones(9), averaged=True), {}, "do not count"),
        (core.Curve(np.ones(2), steps=np.array([9, 3])), {}, "upwards"),
        (SHORT.replace(gamma=0.5), {"seeds": [4]}, "at least 2"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, options, cause):
    with pytest.raises(core.Refusal, match=cause):
        core.compare({"a": SHORT, "b": other}, **options)


def test_eight_configurations_can_be_compared_and_nine_cannot():
    configs = QUESTIONS["homework"].configs
    assert len(core.compare(configs, 2, 500).pairs) == 28
    with pytest.raises(core.Refusal, match="two to eight"):
        core.compare(configs | {"more": SHORT})


def test_a_count_a_range_and_a_list_are_the_same_seeds():
    def compared(*arguments):
        comparison = core.compare({"a": SHORT, "b": SHORT}, arguments[0], 200, *arguments[1:])
        return comparison.frame()["seed"].tolist()

    def swept(*arguments):
        return (
            core.sweep(SHORT.replace(steps=200), [core.Axis("gamma", [1])], *arguments)
            .frame()["seed"]
            .tolist()
        )

    for seeds_of in (compared, swept):
        assert seeds_of(3, 5) == seeds_of(range(5, 8)) == seeds_of(np.array([7, 5, 6]))
        assert len(set(chosen := seeds_of([1000, 0, 2000]))) == len(chosen)


def test_a_sweep_of_three_numpy_axes_by_area():
    axes = [
        core.Axis("learning_rate", np.array([0, 0.01], np.float32)),
        core.Axis("hidden", np.array([4, 32])),
        core.Axis("standardise", np.array([True, False])),
    ]
    sweep = core.sweep(SHORT.replace(steps=8000), axes, np.int64(2), measure="area")
    assert [axis.values for axis in axes] == [(0, 0.01), ((4,), (32,)), (True, False)]
    assert len(sweep.cells) == 8 and sweep.best.area == sweep.frame("cells")["area"].max()
    assert sweep.best.area == core.train(sweep.best.config, 2).area.mean()
    assert f"has an area of {sweep.fresh_area.text()} on 16 fresh seeds" in sweep.verdict


def test_baselines_mistakes_and_physics_are_axes():
    texts = "baseline=critic,none,rloo", "mistake=none,sign", "physics=off,half_length:1+gravity:5"
    sweep = core.sweep(SHORT.replace(episodes_per_update=2), [core.Axis.read(text) for text in texts], 1)
    assert len({cell.area for cell in sweep.cells}) == 12
    assert sweep.describe(sweep.cells[-1]).count("istake: ") == 1


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        (["mistake=none,clip-wrong"], {}, "clip-wrong has no effect outside PPO"),
        (["baseline=on,rloo"], {}, "episodes_per_update must be 2"),
        (["steps=off,100"], {"measure": "area"}, "Give every cell steps"),
        (["gamma=1"], {"measure": "best"}, "'area'"),
        (
            [f"{n}=0:1:20" for n in ("gamma", "learning_rate", "entropy_bonus", "gae_lambda")],
            {},
            "640,000 runs",
        ),
        ([f"{n}=1" for n in ("gamma", "sigma", "hidden", "clip", "envs", "epochs", "steps")], {}, "1 to 6"),
    ],
)
def test_what_cannot_be_swept_is_refused(texts, options, cause):
    with pytest.raises(core.Refusal, match=cause):
        core.sweep(SHORT, [core.Axis.read(text) for text in texts], **options)


def leave_one_out(batch):
    ids = batch.episode_ids
    step = np.arange(len(batch)) - np.searchsorted(ids, ids)
    return batch.returns - (np.bincount(step, batch.returns)[step] - batch.returns) / ids[-1]


def test_numpy_estimators_get_the_findings_of_their_built_in_twins(experiment):
    threads = set()

    def critic(batch):
        threads.add(threading.current_thread())
        return batch.returns - batch.values

    own = {"critic": critic, "loo": leave_one_out}
    frame = core.gradient_study(experiment, [2], estimators=own, episodes=4, checkpoint=2).frame()
    found = frame.set_index("estimator")
    for ours, twin in (("critic", gradients.BASELINE), ("loo", gradients.RLOO)):
        assert found.loc[ours, ["agreement", "bias"]].tolist() == pytest.approx(
            found.loc[twin, ["agreement", "bias"]].tolist(), rel=1e-2
        )
        assert found.loc[ours, "noise"] == pytest.approx(found.loc[twin, "noise"], rel=0.15)
    assert not found.loc[list(gradients.UNBIASED), "biased"].any()
    assert found.loc[gradients.RUNNING_MEAN, "noise"] < found.loc[gradients.TO_GO, "noise"]
    assert threads == {threading.current_thread()} and set(frame["seed"]) == {2}


def test_a_study_takes_in_the_estimator_that_the_run_was_trained_with():
    seeds = []

    def backwards(batch):
        seeds.append(batch.seed)
        return -batch.advantages

    frame = core.gradient_study(
        core.train(SHORT, 3, advantage=backwards), 2, checkpoint=0, episodes=16
    ).frame()
    assert frame.query("estimator == 'backwards'")["bias"].gt(150).tolist() == [True, True]
    assert [seed for seed, _ in groupby(seeds)] == [0, 1, 2, 0, 1], "it trains three, and studies two"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seeds": 3}, "seeds must be a whole number from 1 to 2"),
        ({"seeds": [0]}, "no seed 0"),
        ({"checkpoint": 99}, "checkpoint"),
        ({"episodes": 3}, "1, 2, 4, 8 or 16"),
        ({"episodes": []}, "at least one"),
        ({"gae_lambda": 2}, "gae_lambda"),
        ({"estimators": [len]}, "map each name"),
        ({"estimators": {"RLOO": len}}, "already called"),
        ({"estimators": {"short": lambda batch: [1.0]}, "checkpoint": 0}, "shape"),
    ],
)
def test_a_study_checks_its_arguments(small_experiment, options, cause):
    with pytest.raises(core.Refusal, match=cause):
        core.gradient_study(small_experiment, **options)


@pytest.mark.parametrize("baseline", ["running-mean", "rloo", "grpo"])
def test_one_update_shows_the_runs_own_baseline(baseline):
    config = SHORT.replace(baseline=baseline, episodes_per_update=4, standardise=False)
    update = one_update(core.train(config, 1).runs[0].checkpoints[0], config, 1)
    assert update.raw_advantages.tolist() == update.advantages.tolist()
    assert update.rewards[:-1].all() and not update.rewards[-1], "one whole episode"
    assert update.advantages.any() and (update.returns - update.advantages).mean() > 1
