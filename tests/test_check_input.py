"""Bad traces, and programs that cannot be checked. None of this needs PyTorch."""

import ast
import json
import sys
from collections import Counter

import numpy as np
import pytest
import safetensors.numpy
from test_check import TRACES, unhurried  # noqa: F401
from test_cli import polelab  # noqa: F401

import core
from core.checking import advantages, trace
from core.checking.diagnosis import diagnose
from core.checking.recorder import recorder_source
from core.checking.recorder.launch import cells_of, out_of_reach

GOOD = TRACES["reinforce"]


def rewritten(data=GOOD, about=None, facts=None, arrays=None):
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
    header |= {"facts": json.dumps(json.loads(header["facts"]) | (facts or {}))} | (about or {})
    return safetensors.numpy.save(safetensors.numpy.load(data) | (arrays or {}), header)


def assert_verdict_or_refusal(data):
    try:
        result = core.check(data)
    except core.Refusal as refusal:
        assert "trace" in str(refusal) or "action values" in str(refusal)
    else:
        assert json.loads(json.dumps(result.to_json(), allow_nan=False))["verdict"] == result.verdict


def test_a_trace_is_a_plain_safetensors_file():
    assert core.check(rewritten()).summary == core.check(GOOD).summary


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"import torch", "not a trace"),
        (b"\x80\x04polelab-trace", "not a trace"),
        (GOOD[:-9], "damaged"),
        (GOOD[:300], "damaged"),
        (rewritten(about={"version": "2"}), "later recorder"),
        (rewritten(facts={"choices": 3}), "damaged"),
        (rewritten(facts={"heads": []}), "damaged"),
        (rewritten(arrays={"gradient.row": np.array([-1], "i4")}), "damaged"),
        (rewritten(arrays={"step.seen": np.zeros(3, "f4")}), "damaged"),
        (rewritten(facts={"stopped": "spaces", "spaces": "pictures"}), "has pictures"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_trace_is_refused(data, words):
    with pytest.raises(core.Refusal, match=words):
        core.check(data)


@pytest.mark.parametrize("limit", ["MAX_TRACE_BYTES", "MAX_STEPS", "MAX_GRADIENTS"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(trace, limit, 100)
    with pytest.raises(core.Refusal, match="limit"):
        core.check(GOOD)


@pytest.mark.parametrize("seed", range(40))
def test_a_scrambled_column_gives_a_verdict_or_a_refusal(seed):
    random = np.random.default_rng(seed)
    data = TRACES[("reinforce", "a2c shaped", "ppo gaussian")[seed % 3]]
    arrays = safetensors.numpy.load(data)
    name = random.choice(sorted(arrays))
    column = arrays[name].copy()
    oddities = [0, 1, -1, 2**31 - 1] + [np.nan, np.inf, 3e38, 1e-44] * (column.dtype.kind == "f")
    column[random.random(len(column)) < random.choice([0.01, 0.5, 1])] = oddities[
        random.integers(len(oddities))
    ]
    assert_verdict_or_refusal(rewritten(data, arrays={name: column}))


@pytest.mark.parametrize("seed", range(20))
def test_lost_or_doubled_rows_give_a_verdict_or_a_refusal(seed):
    random = np.random.default_rng(seed)
    data, table = TRACES[random.choice(sorted(TRACES))], ("step", "gradient")[seed % 2]
    arrays = {name: each for name, each in safetensors.numpy.load(data).items() if name.startswith(table)}
    count = max(map(len, arrays.values()), default=0)
    rows = np.sort(random.integers(count or 1, size=count and random.choice([0, 1, 3, 70, 2 * count])))
    assert_verdict_or_refusal(rewritten(data, arrays={name: each[rows] for name, each in arrays.items()}))


def test_wide_rescaled_observations_need_no_square_of_memory(monkeypatch):
    data = TRACES["ppo standardise"]
    arrays = safetensors.numpy.load(data)
    wide = {name: np.tile(arrays[name], 300) for name in ("step.seen", "step.reached", "pass.state")}
    data = rewritten(data, arrays=wide | {"pass.state": wide["pass.state"] + 1})
    widths, lstsq = [0], np.linalg.lstsq
    monkeypatch.setattr(
        np.linalg, "lstsq", lambda a, *more, **named: widths.append(a.shape[1]) or lstsq(a, *more, **named)
    )
    assert core.check(data).method["algorithm"] == "ppo"
    assert max(widths) < 1200


def test_a_search_that_runs_out_of_time_names_no_fault(monkeypatch):
    monkeypatch.setattr(advantages, "MAX_SEARCH_SECONDS", -1)
    assert core.check(TRACES["reinforce returns-reversed"]).verdict == "unexplained"


def test_a_diagnosis_takes_turns_and_can_be_stopped():
    watch = core.Watcher(on_progress=core.Watcher.stop)
    with pytest.raises(core.Stopped):
        diagnose(trace.read_trace(TRACES["reinforce ranks"]), watch=watch)
    assert 0 < watch.fraction < 0.1


def test_a_traces_text_cannot_steer_the_terminal(polelab, tmp_path):  # noqa: F811
    data = TRACES["reinforce sign"]
    marks = [mark.model_dump() | {"code": "\x1b]0;title\x07"} for mark in trace.read_trace(data).facts.marks]
    (tmp_path / "a.trace").write_bytes(rewritten(data, facts={"marks": marks}))
    out = polelab("check", "a.trace")[1]
    assert "0;title" in out and "\x1b" not in out


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("import jax", "uses JAX"),
        ("lazy from flax import nnx", "uses JAX"),
        ("import gym, tensorflow as tf", "uses TensorFlow"),
        ("import numpy as np\nenv.step(0)", "uses NumPy alone"),
        ("import torch\nq_values = net(replay.sample())  # no softmax here", "as DQN does"),
        ("from stable_baselines3 import DQN", "as DQN does"),
    ],
)
def test_other_kinds_of_program_are_refused_before_they_run(tmp_path, program, words):
    (tmp_path / "train.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nimport learner")
    (tmp_path / "learner.py").write_text(program)
    with pytest.raises(core.Refusal, match=words):
        core.check(tmp_path / "train.py", python=sys.executable)
    assert not (tmp_path / "ran").exists()


def test_a_policy_gradient_with_a_replay_buffer_is_in_reach():
    assert not out_of_reach("import torch, tensorflow\nreplay = []\ntorch.softmax(x)")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.py"], "no such file"),
        (["a.ipynb"], "Cannot read a.ipynb"),
        (["a.py", "--python", "nowhere/python"], "Cannot run"),
        (["a.py", "--seconds", "0"], "seconds must be"),
        (["a.py", "--trace", "a.py"], "exists"),
        (["a.py", "--csv", "a.csv"], "for a folder"),
        (["empty"], "must hold"),
    ],
)
def test_bad_commands(polelab, tmp_path, arguments, words):  # noqa: F811
    (tmp_path / "empty").mkdir()
    for name in ("a.py", "a.ipynb"):
        (tmp_path / name).write_text("import torch")
    code, _, error = polelab("check", *arguments)
    assert code == 1 and words in error


def test_a_notebooks_magics_go_and_its_lines_keep_their_numbers(tmp_path):
    cells = [
        "!pip install x\nif a:\n    %time b = 1\n    !ls\nc = (1\n  != 2)",
        "%%bash\nrm -r runs",
        "d = (5\n%e)",
    ]
    notebook = tmp_path / "a.ipynb"
    notebook.write_text(json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}))
    assert [*cells_of(notebook).values()] == [
        "pass\nif a:\n    b = 1\n    pass\nc = (1\n  != 2)",
        "",
        cells[2],
    ]


def test_the_recorder_is_one_file_that_needs_nothing_of_ours(polelab):  # noqa: F811
    tree = ast.parse(recorder_source())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not any(getattr(node, "level", 0) for node in imports)
    modules = {(getattr(node, "module", None) or node.names[0].name).split(".")[0] for node in imports}
    assert modules - sys.stdlib_module_names == {"numpy", "torch"}
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    defined += [ast.unparse(node.targets[0]) for node in tree.body if isinstance(node, ast.Assign)]
    assert max(Counter(defined).values()) == 1
    assert polelab("check", "--recorder")[1] == recorder_source()
