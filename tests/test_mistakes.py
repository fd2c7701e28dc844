"""What is said of each mistake. `.ci/test_mistakes_in_pytorch.py` holds the mistakes to PyTorch."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from test_pages import charts, finished, labelled, opened, said

import core
from core.analysis import mistakes
from core.analysis.mistakes import Effect, Overview, Side, Tell
from core.checking import EXAMPLE
from core.files.experiments import to_bytes
from core.learning.algorithms import ALGORITHMS
from core.learning.history import DIAGNOSTICS
from core.learning.learner import new_learner
from core.learning.mistakes import mistaken, stage
from core.nn.weights import starting_weights
from core.settings.notation import name_configs

ROOT = Path(__file__).parents[1]
SHORT = core.Config(steps=2000)


def weights(config):
    [run] = core.train(config, 1).runs
    return [*run.policy.weights, *run.critic.weights]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("name", core.MISTAKES)
def test_a_mistake_changes_the_run_or_says_why_not(name, algorithm):
    config = SHORT.replace(algorithm=algorithm, mistake=name)
    if config.active_mistake:
        assert weights(config) != weights(config.replace(mistake=None))
    else:
        with pytest.warns(UserWarning, match="mistake has no effect"):
            assert weights(config) == weights(config.replace(mistake=None))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_with_no_mistake_made_the_replaced_stages_are_the_right_ones(algorithm):
    config = SHORT.replace(algorithm=algorithm, entropy_bonus=0.01, steps=300)
    start = starting_weights(config, np.random.default_rng(0))
    right, other = (new_learner(config, start, np.random.SeedSequence(0), 0, 300) for _ in range(2))
    other = mistaken(other, "sign")
    other.made["sign"] = False
    ALGORITHMS[algorithm].train(right, 300)
    stage(ALGORITHMS[algorithm].train)(other, 300)
    np.testing.assert_allclose(other.actor.params, right.actor.params, atol=1e-4)


def test_the_files_that_teach_know_of_no_mistake():
    folders = ROOT / "core/learning", ROOT / "core/learning/algorithms", ROOT / "core/nn"
    for path in (path for folder in folders for path in folder.glob("*.py")):
        assert "mistake" not in path.read_text("utf-8"), path.name


@pytest.mark.parametrize("task", core.TASKS)
def test_every_mistake_has_two_lines_a_diagnostic_and_somewhere_to_be_made(task):
    for name, mistake in core.MISTAKES.items():
        assert mistake.right != mistake.wrong and mistake.sign in DIAGNOSTICS
        for line in (mistake.right, mistake.wrong):
            compile(line, name, "exec")
        assert not mistakes.why_not(mistakes.home_of(name, core.Config(task=task)), name)


def test_a_mistake_stays_marked_in_files_and_names():
    config = SHORT.replace(mistake="sign")
    loaded = core.load(to_bytes(core.train(config, 2)))
    assert "mistake=sign" in repr(loaded) and "sign" in repr(loaded.runs[0].policy)
    assert all("Mistake: Wrong sign" in name for name in name_configs([config, config.replace(gamma=0.9)]))


def side(area, ending, spread=10.0, seeds=30):
    wobble = np.linspace(-spread, spread, seeds)
    return Side(area + wobble, ending + wobble)


RIGHT = side(322, 482)


@pytest.mark.parametrize(
    ("right", "wrong", "kind", "words"),
    [
        (RIGHT, side(9, 9, 1), "fatal", "Fatal on CartPole: the median seed ends at 9 (9 to 9), against 482"),
        (RIGHT, side(250, 30), "fatal", "An untrained policy scores about 22."),
        (RIGHT, side(100, 140), "slower", "100 over training, against 322 without it. It ends at 140 ("),
        (RIGHT, side(100, 30, 200), "fatal", "ends at 30 (-46 to 106)"),
        (RIGHT, side(250, 482), "slower", "averages 250"),
        (RIGHT, side(322, 300), "slower", "to reach a good policy and keep it: the median seed ends at 300"),
        (RIGHT, side(400, 482), "faster", "Wrong, and yet faster"),
        (RIGHT, side(322, 470), "invisible", "30 seeds, it costs the median seed at most 2% of"),
        (side(322, 482, 1), side(317, 482, 1), "invisible", "at most 2% of"),
        (RIGHT, side(300, 482, 250), "cannot tell", "but it could cost the median seed 39% of"),
        (side(322, 482, seeds=4), side(9, 9, seeds=4), "cannot tell", "does not clearly learn"),
        (side(24, 30), side(9, 9, 1), "cannot tell", "even the correct code does not clearly learn"),
    ],
)  # fmt: skip
def test_each_verdict_follows_from_its_figures(right, wrong, kind, words):
    effect = Effect("sign", SHORT, right, wrong, untrained=22)
    assert effect.kind == kind
    assert words in effect.verdict


def test_negative_scores_are_judged_from_the_untrained_policys():
    config, right = core.PRESETS["pendulum"], side(-500, -180)
    kinds = [
        Effect("sign", config, right, wrong, -1230).kind for wrong in (side(-1200, -1200), side(-700, -400))
    ]
    assert kinds == ["fatal", "slower"]


def test_equal_code_is_seldom_called_anything():
    pool, rng = (
        Side.of_experiment(core.train(core.Config(steps=60_000), range(5000, 5120))),
        np.random.default_rng(0),
    )
    kinds = []
    for _ in range(200):
        halves = rng.permutation(120)[:60].reshape(2, 30)
        kinds.append(Effect("sign", SHORT, *(Side(pool.areas[i], pool.endings[i]) for i in halves), 22).kind)
    assert sum(kind not in ("invisible", "cannot tell") for kind in kinds) <= 2


def test_the_overviews_sentence_counts_its_rows():
    def verdict(*wrongs, right=RIGHT, planned=4):
        effects = tuple(Effect("sign", SHORT, right, wrong, 22) for wrong in wrongs)
        return Overview(SHORT, ("sign",) * planned, effects).verdict

    dead, vague = side(9, 9, 1), side(300, 482, 250)
    assert verdict(dead, dead, RIGHT, vague) == (
        "Of 4 mistakes with REINFORCE on CartPole, 2 are fatal and 1 is invisible. For 1 we cannot tell."
    )
    assert verdict(vague) == "Of 1 mistake so far with REINFORCE on CartPole, we cannot tell what any does."
    assert "does not clearly learn" in verdict(dead, right=side(24, 30))


def test_a_diagnostic_gives_it_away_only_if_it_sorts_the_seeds():
    assert Tell("entropy", 0.55, 0.012, 0.97).sentence("Entropy") == (
        "Entropy gives it away: about 0.012 with the mistake, and 0.55 without. "
        "It is lower in 97% of pairs of seeds."
    )
    assert Tell("entropy", 0.55, 0.5, 0.7).sentence("Entropy").startswith("No diagnostic gives it away")


@pytest.mark.parametrize(
    ("preset", "name", "kind", "ending", "tell"),
    [
        ("default", "sign", "fatal", 9.4, "entropy"),  # always one push
        ("default", "softmax-axis", "fatal", 22.2, "gradient_norm"),  # a coin toss
        ("default", "no-update", "fatal", 22.2, "entropy"),
        ("default", "double-softmax", "slower", None, "entropy"),
        ("ppo", "ratio-always-one", None, None, "clip_fraction"),
    ],
)
def test_mistakes_whose_effect_is_known(preset, name, kind, ending, tell):
    entry = mistakes.entry(core.PRESETS[preset].replace(steps=40_000), name, range(3000, 3012))
    assert kind in (None, entry.effect.kind)
    assert ending is None or entry.effect.wrong.ending.value == pytest.approx(ending, rel=0.15)
    assert entry.tell.gives_it_away and entry.tell.diagnostic == tell


def test_the_overview_fills_in_and_agrees_with_each_entry():
    config, sizes = core.Config(steps=4000), set()

    def note(watch):
        sizes.add(len(so_far.effects) if (so_far := watch.so_far()) else 0)

    result = mistakes.overview(config, 50, watch=core.Watcher(note))
    assert len(result.effects) == len(result.planned) == 17 and len(sizes) > 5
    [row] = [each for each in result.effects if each.mistake == "entropy-sign"]
    entry = mistakes.entry(config, "entropy-sign", range(50, 80))
    np.testing.assert_allclose(row.wrong, entry.effect.wrong)
    assert row.verdict == entry.effect.verdict


@pytest.mark.parametrize(
    "job",
    [partial(mistakes.entry, core.Config(), "sign", range(30)), partial(core.gradient_study, core.Config())],
    ids=["entry", "gradient study"],
)
def test_what_a_stage_has_trained_never_passes_for_the_jobs_result(job):
    seen = []

    def note(watch):
        seen.append(watch.so_far())
        if watch.fraction > 0.6:
            watch.stop()

    with pytest.raises(core.Stopped):
        job(watch=core.Watcher(note))
    assert set(seen) == {None}


def test_the_page_shows_an_entry_and_offers_settings_that_can_make_it():
    app = opened("mistakes", mistake="clip-wrong", steps="3000")
    assert "cannot be made outside PPO" in said(app.info) and not charts(app)
    lines = "".join(each.proto.body for each in app.get("html"))
    assert re.findall("<mark>(.*?)</mark>", lines) == ["min", "max"]
    labelled(app, "Make it with PPO on CartPole").click()
    assert charts(finished(app)) == 2 and "the same 30 seeds" in said(app.caption)
    assert app.query_params["mistake"] in ("clip-wrong", ["clip-wrong"])


@pytest.mark.parametrize("page", ["train", "policy", "evaluate", "gradients"])
def test_every_page_marks_a_mistake(page):
    app = opened(page, mistake="double-softmax", episodes="40", seeds="2")
    assert "make a mistake on purpose: “Softmax twice”" in said(app.warning)
    labelled(app, "Mend it").click()
    assert "on purpose" not in said(finished(app).warning)


def test_each_fault_of_a_report_links_to_its_entry():
    result = core.check(EXAMPLE.with_suffix(".trace"))
    [link] = [fault["link"] for fault in result.to_json()["faults"]]
    assert link == "http://localhost:8501/mistakes?mistake=broadcast"  # whole episodes, so REINFORCE
    assert any(link in line for line in result.lines)
    parts = urlsplit(link)
    app = opened(parts.path.strip("/"), steps="2000", **parse_qs(parts.query))
    assert result.faults[0].mistake.fix in said(app.markdown) and charts(app) == 2
