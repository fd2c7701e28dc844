"""What a notebook meets: every result's repr, picture, chart and frame."""

import base64
import io
import json
import pickle
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import altair as alt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import core
from core.charts import base, learning
from core.checking.report import Weights
from core.files.experiments import to_bytes

QUICK = core.Config(episodes=40, hidden=8)
BROKEN = QUICK.replace(mistake="returns-reversed")
KINDS = "experiment run checkpoint policy critic episodes comparison sweep wide-sweep study".split()  # noqa: SIM905


def results_of(config):
    experiment = core.load(to_bytes(core.train(config, 3)))
    run, axes = experiment.runs[0], [core.Axis("gamma", (0.9, 1)), core.Axis("standardise", (True, False))]
    made = (
        *(
            experiment,
            run,
            run.checkpoints[1],
            run.policy,
            run.critic,
            core.evaluate(run.policy, record=True),
        ),
        core.compare({"ours": experiment, "other": QUICK.replace(gamma=0.5)}, 3),
        core.sweep(config, axes, 1),
        core.sweep(config, [*axes, core.Axis("hidden", (4, 8))], 1, measure="speed"),
        core.gradient_study(experiment, episodes=16),
    )
    return dict(zip(KINDS, made, strict=True))


@pytest.fixture(scope="module")
def results():
    curves = core.read_log(Path(__file__).parent / "data/logs/three_seeds.csv")
    weights = Weights(np.arange(5.0), np.ones(5), np.arange(5) == 4, False)
    check = core.Check("train.py", weights=weights)
    check.add("sign", None)
    others = {"curve": curves[0], "judgement": core.judge_curves(curves), "check": check}
    return results_of(QUICK) | others | {"controller": core.controller("pendulum")}


@pytest.fixture(scope="module")
def broken():
    return results_of(BROKEN)


def tables(chart):
    return [pd.read_csv(io.StringIO(text)) for text in chart.to_dict()["datasets"].values()]


@pytest.mark.parametrize("kind", [*KINDS, "curve", "judgement", "check", "controller"])
def test_a_result_is_short_and_small_and_draws_itself(results, kind):
    result = results[kind]
    assert repr(result).startswith(f"<{type(result).__name__}: ") and len(repr(result)) < 600
    assert "mistake" not in repr(result) and "mistake" not in result.frame()
    assert len(result.frame()) and isinstance(result.chart(), alt.TopLevelMixin)
    assert len(json.dumps(result.chart().to_dict())) < 200_000
    png = base64.b64decode(result._repr_mimebundle_()[0]["image/png"])
    pixels = np.array(Image.open(io.BytesIO(png)).convert("RGB"))
    assert len(png) < 150_000 and (np.ptp(pixels, axis=2) > 50).mean() > 0.001, "its coloured marks are drawn"


@pytest.mark.parametrize("kind", KINDS)
def test_a_mistake_is_marked_everywhere(broken, kind):
    result = broken[kind]
    assert "returns-reversed" in repr(result)
    assert "mistake: returns-reversed" in " ".join(result.chart().title.text)
    assert "returns-reversed" in set(result.frame()["mistake"])


def test_a_mistake_that_has_no_effect_is_not_marked():
    assert "mistake" not in repr(core.train(QUICK.replace(mistake="clip-wrong"), 1))


def test_the_parts_of_a_result_are_short_too(results):
    comparison, sweep = results["comparison"], results["sweep"]
    [study] = results["study"].studies.values()
    parts = (
        comparison.arms[0],
        comparison.pairs[0],
        sweep.best,
        sweep.recheck[0],
        results["judgement"].verdicts[0],
    )
    assert max(len(repr(part)) for part in (*parts, study)) < 900


@pytest.mark.parametrize(
    ("kind", "views", "rows"),
    [
        ("experiment", ["entropy", "diagnostics"], ["diagnostics", "seeds"]),
        ("run", ["value_loss", "diagnostics"], ["diagnostics"]),
        ("comparison", ["score", "area"], ["arms", "pairs"]),
        ("sweep", ["effects"], ["cells"]),
        ("wide-sweep", ["grid"], ["cells"]),
        ("checkpoint", ["critic"], []),
        ("study", ["clouds"], []),
        ("episodes", [], ["steps"]),
    ],
)
def test_other_views_are_valid_and_a_wrong_one_is_told_the_choices(results, kind, views, rows):
    for view in views:
        assert any(map(len, tables(results[kind].chart(view))))
    for each in rows:
        assert len(results[kind].frame(each))
    for method, choices in ((results[kind].chart, views), (results[kind].frame, rows)):
        if choices:
            with pytest.raises(core.Refusal, match=choices[0]):
                method("absent")


def test_a_diagnostic_chart_draws_the_median_of_its_frame(results):
    frame, [band] = results["experiment"].frame("diagnostics"), tables(results["experiment"].chart("entropy"))
    assert band["median"].iloc[-1] == pytest.approx(frame.groupby("seed")["entropy"].last().median())


def test_recorded_steps_add_up_to_their_episodes(results):
    played = results["episodes"]
    steps = played.frame("steps").groupby("episode")
    assert steps["reward"].sum().tolist() == played.returns.tolist()
    assert steps["pole_angle"].first()[7] == core.TASKS["cartpole"].reset(7)[2]


def test_a_chart_passes_altairs_row_limit_and_changes_no_setting():
    before = alt.data_transformers.active, dict(alt.data_transformers.options), alt.renderers.active
    experiment = core.train(core.Config(episodes=150, hidden=4, max_steps=20), 60)
    assert max(map(len, tables(experiment.chart()))) > 5000
    assert (alt.data_transformers.active, alt.data_transformers.options, alt.renderers.active) == before


def test_charts_can_be_changed_and_joined_without_touching_the_next(results):
    experiment = results["experiment"]
    before = experiment.chart().to_dict()
    changed = experiment.chart()
    changed.layer[0].mark.color = "red"
    assert len((changed | experiment.chart("entropy")).to_dict()["hconcat"]) == 2
    assert experiment.chart().to_dict() == before
    assert learning.seeds(experiment, "episodes").layout.altair.width is alt.Undefined


def test_a_result_with_nothing_to_draw_falls_back_on_its_repr():
    assert core.Check("train.py")._repr_mimebundle_() is None


def test_an_estimators_name_is_shown_and_its_experiment_can_go_to_another_process():
    experiment = core.train(QUICK, 2, advantage=lambda batch: batch.returns)
    assert "(advantage: lambda)" in repr(experiment)
    assert set(experiment.frame()["advantage"]) == {"lambda"}
    assert repr(pickle.loads(pickle.dumps(experiment))) == repr(experiment)


def test_training_and_its_repr_import_neither_altair_nor_streamlit():
    program = "import core, sys; repr(core.train(core.Config(episodes=1), 1)); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[1], text=True
    )
    assert not {"altair", "pandas", "streamlit"} & set(modules.split())


# Machado, Oliveira and Fernandes (2009): protanopia, deuteranopia and tritanopia, in linear RGB.
@pytest.mark.parametrize(
    "vision",
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
)
def test_eight_lines_differ_in_dash_or_clearly_in_colour(vision):
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in base.colours(8)]) / 255
    seen = (rgb**2.2 @ np.transpose(vision)).clip(1e-3, 1)
    x, y, z = np.cbrt(seen @ [[0.434, 0.213, 0.018], [0.376, 0.715, 0.109], [0.190, 0.072, 0.873]]).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    for a, b in combinations(range(8), 2):
        assert base.DASHES[a] != base.DASHES[b] or np.linalg.norm(lab[a] - lab[b]) > 20


@pytest.mark.parametrize("changes", [{"steps": 1}, {"steps": 600, "learning_rate": 10, "optimiser": "sgd"}])
def test_runs_with_no_episodes_or_wild_weights_can_still_be_shown(changes):
    for result in results_of(QUICK.replace(**changes)).values():
        assert repr(result) and result.chart().to_dict() and len(result.frame().columns)
