"""Verdicts on recorded traces of tests/programs/agent.py, whose settings and faults are known."""

import json
import subprocess
import sys
import tarfile
from functools import cache

import numpy as np
import pytest
from programs.record import ARCHIVE, CORRECT, FAULTY
from test_cli import ROOT, polelab  # noqa: F401
from test_pages import charts, finished, opened, said

import core
from core.checking import EXAMPLE, advantages
from core.checking.batches import bounds, discounted
from core.checking.matching import match
from core.settings.mistakes import NOTES
from ui import views, your_code

with tarfile.open(ARCHIVE) as archive:
    TRACES = {entry.name: archive.extractfile(entry).read() for entry in archive}


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """A slow machine must reach the same verdicts."""
    monkeypatch.setattr(advantages, "MAX_SEARCH_SECONDS", np.inf)


@cache
def checked(habits):
    return core.check(TRACES[habits])


def named(result):
    return [fault.id for fault in result.faults]


@pytest.mark.parametrize("habits", CORRECT)
def test_a_correct_program_is_called_correct_and_its_settings_are_recovered(habits):
    result, algorithm = checked(habits), habits.split()[0]
    assert (result.verdict, result.unconfirmed) == ("correct", [])
    wanted = {"algorithm": algorithm.replace("a2c", "actor-critic"), "gamma": 0.97, "learning_rate": 0.002}
    wanted |= {"hidden": (16,), "standardise": "standardise" in habits, "summed_loss": False}
    if algorithm != "reinforce":
        wanted |= {"gae_lambda": 0.0 if "td" in habits else 0.9, "entropy_bonus": 0.02, "rollout_steps": 64}
    if algorithm == "ppo":
        wanted |= {"clip": 0.15, "epochs": 2, "minibatches": 2}
    assert {name: result.method.get(name) for name in wanted} == wanted
    notes = {"a2c td attached-target": ["target-not-detached"], "ppo last-unused": ["last-step-unused"]}
    assert result.notes == notes.get(habits, [])
    np.testing.assert_allclose(result.weights.given, result.weights.due, atol=5e-3)


LINES = {
    "* weights": ("sign", "broadcast", "advantage-not-detached"),
    "GAMMA * total": ("returns-reversed", "returns-misaligned"),
    "GAMMA *": ("episodes-bleed",),
    "error(": ("value-broadcast",),
    "softmax(": ("softmax-axis", "double-softmax"),
    "log_prob(": ("no-log", "wrong-action"),
    "env.step(": ("greedy-actions", "stale-state"),
    "backward()": ("stale-data",),
    "optimiser.step()": ("stale-gradient", "no-update"),
    ".exp()": ("ratio-always-one",),
    "choose(": ("clip-wrong",),
    "0.02) * entropy": ("entropy-sign",),
}


@pytest.mark.parametrize("habits", FAULTY)
def test_each_fault_is_named_alone_with_its_line(habits):
    result, planted = checked(habits), habits.split()[1]
    assert (result.verdict, named(result)) == ("faulty", [planted])
    assert next(text for text, ids in LINES.items() if planted in ids) in result.faults[0].code


def test_the_catalogue_is_all_planted_and_all_documented():
    assert {habits.split()[1] for habits in FAULTY} == set(core.MISTAKES)
    manual = (ROOT / "docs/check.md").read_text("utf-8")
    assert [id for id in (*core.MISTAKES, *NOTES) if f"`{id}`" not in manual] == []


def test_two_faults_are_both_named():
    assert named(checked("a2c sign episodes-bleed")) == ["sign", "episodes-bleed"]


def test_a_mask_that_only_the_bootstrap_lacks():
    [fault] = checked("a2c unmasked").faults
    assert (fault.id, fault.detail) == ("episodes-bleed", "The value after a failure is not masked.")


def test_an_unknown_method_is_unexplained_and_not_faulty():
    result = checked("reinforce ranks")
    assert (result.verdict, "gamma" in result.method) == ("unexplained", False)
    assert "not everything could be explained" in result.summary


def test_the_picture_shows_the_fault():
    flipped, flat = checked("reinforce sign").weights, checked("reinforce broadcast").weights
    np.testing.assert_allclose(flipped.given, -flipped.due, atol=1e-3)
    first = slice(flat.ends.argmax() + 1)
    assert np.ptp(flat.given[first]) < 1e-4 < np.ptp(flat.due[first])
    reversed_ = checked("reinforce returns-reversed").weights
    first = slice(reversed_.ends.argmax() + 1)
    assert np.corrcoef(reversed_.given[first][::-1], reversed_.due[first])[0, 1] > 0.9999


@pytest.mark.parametrize("seed", range(5))
def test_discounted_sums_agree_with_a_loop(seed):
    random = np.random.default_rng(seed)
    values, stops, decay = random.normal(size=300), random.random(300) < 0.03, random.random()
    stops[-1], total, wanted = True, 0.0, []
    for value, stop in zip(values[::-1], stops[::-1], strict=True):
        total = value + decay * total * (not stop)
        wanted.insert(0, total)
    np.testing.assert_allclose(discounted(values, decay, bounds(stops)[1] - np.arange(300)), wanted)


def test_the_closest_settings_and_what_they_miss():
    result = checked("ppo acrobot")
    config, unmatched = match(result.method, result.notes)
    assert (config.task, config.algorithm, config.gamma, config.gae_lambda) == ("acrobot", "ppo", 0.97, 0.9)
    assert (config.clip, config.envs, config.batch_size, config.activation) == (0.15, 1, 64, "tanh")
    assert unmatched == []
    odd = result.method | {"optimiser": "adagrad", "hidden": (600,), "huber_loss": True}
    assert match(odd, []).unmatched == ["optimiser adagrad", "hidden 600", "the Huber loss"]
    assert match(result.method | {"environment": "LunarLander-v3"}, []) is None


def test_a_broadcast_hides_the_advantages_unless_they_are_the_critics_errors():
    example = core.check(EXAMPLE.with_suffix(".trace"))
    config, unmatched = match(example.method, example.notes)
    wanted = {"algorithm": "reinforce", "baseline": True, "standardise": False, "summed_loss": False}
    wanted |= {"bootstrap_cutoff": False, "entropy_bonus": 0, "learning_rate": 0.003}  # as its source has
    assert {name: getattr(config, name) for name in wanted} == wanted and unmatched == []
    assert "baseline" not in checked("reinforce broadcast").method


@pytest.mark.parametrize(
    ("habits", "code", "words"),
    [
        ("ppo standardise", 0, "This is PPO with GAE (γ 0.97, λ 0.9), clip 0.15 and entropy 0.02. All"),
        ("reinforce sign", 3, "Wrong sign [sign]"),
        ("reinforce ranks", 4, "Unexplained: The policy's weights"),
    ],
)
def test_the_command_on_a_trace(polelab, tmp_path, habits, code, words):  # noqa: F811
    (tmp_path / "a.trace").write_bytes(TRACES[habits])
    status, out, _ = polelab("check", "a.trace")
    assert status == code and words in out
    data = json.loads(polelab("check", "a.trace", "--json")[1])
    assert data["verdict"] == checked(habits).verdict
    assert [(f["id"], f["file"]) for f in data["faults"]] == [("sign", "agent.py")] * (code == 3)


def test_a_folder_gives_a_table_and_a_safe_csv(polelab, tmp_path):  # noqa: F811
    folder = tmp_path / "class"
    (folder / "cy").mkdir(parents=True)
    (folder / "=ada.trace").write_bytes(TRACES["reinforce"])
    (folder / "bo.trace").write_bytes(b"oops")
    (folder / "cy/run.trace").write_bytes(TRACES["ppo clip-wrong"])
    code, out, _ = polelab("check", "class", "--csv", "marks.csv")
    rows = [line.split()[:2] for line in out.splitlines()[1:]]
    assert (code, rows) == (3, [["=ada.trace", "correct"], ["bo.trace", "not"], ["cy", "faulty"]])
    assert "clip-wrong (agent.py:" in out
    assert "\n'=ada.trace,correct," in (tmp_path / "marks.csv").read_text("utf-8")
    assert "exists" in polelab("check", "class", "--csv", "marks.csv")[2]


def test_checking_does_not_load_numba():
    lines = "import sys, core.cli\ntry: core.cli.main()\nfinally: print('numba' in sys.modules)"
    command = [sys.executable, "-c", lines, "check", EXAMPLE.with_suffix(".trace"), "--json"]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.endswith("}\nFalse\n")


def test_the_tab_opens_on_the_worked_example_and_takes_a_trace(monkeypatch):
    monkeypatch.setattr(views, "tabs", lambda _: your_code.show())
    app = opened("your_agent")
    assert "A worked example" in said(app.info) and "train.py:30" in said(app.markdown) and charts(app) == 1
    assert "log_probs) * advantages" in EXAMPLE.read_text("utf-8").splitlines()[29]
    app.main.file_uploader[-1].set_value(("a.trace", TRACES["ppo standardise"], "text/plain"))
    finished(app)
    assert "agent.py: This is PPO" in said(app.info)
    app.main.file_uploader[-1].set_value(("b.py", b"print('never run')", "text/plain"))
    finished(app)
    assert "b.py: This is not a trace" in said(app.error) and "This is PPO" in said(app.info)
