import json
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import core
from core import cli
from core.cli import output

ROOT = Path(__file__).parents[1]


@pytest.fixture
def polelab(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["polelab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


def test_train_with_no_arguments(polelab):
    code, out, _ = polelab("train")
    assert code == 0
    assert "of 16" in out and "Median steps to solve" in out


def test_train_writes_files_that_evaluate_reads(polelab):
    options = (
        "--episodes 40 --hidden 8x8 --no-baseline --seeds 3 --first-seed 5 --out a.safetensors --onnx "
        "a.onnx --csv a.csv --json"
    )
    trained = json.loads(polelab("train", *options.split())[1])
    expected = core.train(core.Config(episodes=40, hidden=(8, 8), baseline=False), [5, 6, 7])
    assert pd.read_csv("a.csv")["length"].tolist() == core.curves_frame(expected)["length"].tolist()
    assert trained["steps_to_solve"]["value"] is None
    assert json.loads(polelab("evaluate", "a.safetensors", "--json")[1]) == trained
    median = sorted(run["sampled"] for run in trained["runs"])[1]
    assert json.loads(polelab("evaluate", "a.onnx", "--json")[1])["sampled"]["value"] == pytest.approx(
        median, rel=0.03
    )


def test_evaluate_takes_other_peoples_files(polelab, data):
    assert "Output read as" in polelab("evaluate", data / "sb3_ppo.onnx", "--csv", "scores.csv")[1]
    assert len(pd.read_csv("scores.csv")) == 100
    report = json.loads(polelab("evaluate", data / "sb3_ppo.monitor.csv", "--json")[1])
    [run] = report["runs"]
    assert (run["column"], run["scores"], run["finding"], report["flagged"]) == ("l", 323, "learns", False)


def test_evaluate_takes_several_logs_and_refuses_a_bad_one_alone(polelab, data):
    logs = [data / "logs" / name for name in ("sb3_eight_envs", "not_a_log.csv", "collapsed.txt", "absent")]
    code, out, error = polelab("evaluate", *logs)
    assert code == 1 and out.startswith("Of 2 runs, 1 collapsed and 1 learns.")
    assert "not_a_log.csv" in error and "absent" in error and "collapsed" not in error
    assert "correct runs of textbook REINFORCE" in polelab("evaluate", logs[0], "--against", "textbook")[1]


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        ("sb3_ppo.onnx", "policy.txt", "Output read as"),
        ("version1.safetensors", "experiment.csv", "Seeds that solved it"),
        ("logs/lengths.npy", "lengths.onnx", "Read as 400"),
        ("logs/cap_200.txt", "slurm-1.out", "capped at 200"),
    ],
)
def test_evaluate_goes_by_content(source, name, words, polelab, data):
    Path(name).write_bytes((data / source).read_bytes())
    assert words in polelab("evaluate", name)[1]


@pytest.mark.parametrize("task", ["acrobot", "pendulum"])
def test_another_task_goes_from_training_to_files_and_back(task, polelab):
    options = f"--task {task} --steps 5000 --seeds 1 --onnx a.onnx --csv a.csv --json"
    trained = json.loads(polelab("train", *options.split())[1])
    assert trained["config"]["algorithm"] == core.PRESETS[task].algorithm
    played = json.loads(polelab("evaluate", "a.onnx", "--json")[1])
    assert played["task"] == task
    assert played["greedy"]["value"] == pytest.approx(trained["greedy"]["value"], rel=0.05)
    assert (
        json.loads(polelab("evaluate", "a.csv", "--task", task, "--json")[1])["runs"][0]["column"] == "return"
    )


def test_compare_and_sweep(polelab):
    report = json.loads(
        polelab("compare", "ppo", "learning_rate=0", "--seeds", 10, "--steps", 40_000, "--json")[1]
    )
    assert [pair["better"] for pair in report["pairs"]] == ["ppo"] * 3
    report = json.loads(polelab("sweep", "learning_rate=0,0.003", "--episodes", 100, "--json")[1])
    assert report["best"]["settings"] == {"learning_rate": 0.003}


def test_a_file_is_never_replaced_unasked(polelab):
    Path("mine.csv").write_text("precious")
    code, _, error = polelab("train", "--csv", "mine.csv")
    assert (code, Path("mine.csv").read_text()) == (1, "precious")
    assert "--force" in error
    assert polelab("train", "--episodes", 1, "--csv", "mine.csv", "--force")[0] == 0
    assert Path("mine.csv").read_text().startswith("seed,")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train --gamma nan", "gamma"),
        ("train --preset best", "best"),
        ("train --epochs 3", "--epochs has no effect"),
        ("train --seeds 0", "seeds"),
        ("train --out nowhere/a", "Cannot write"),
        ("train --out a --csv a", "of its own"),
        ("evaluate absent.onnx", "No such file"),
        ("compare ppo", "two to eight"),
        ("compare gae_lambda=0 gae_lambda=1", "gae_lambda has no effect with REINFORCE"),
        ("compare ppo pendulum", "one task"),
        ("compare ppo steps=5", "--steps"),
        ("compare --question why", "baseline"),
        ("sweep gamma", "name=low:high:points"),
    ],
)
def test_errors_exit_non_zero_and_name_the_cause(arguments, cause, polelab):
    code, out, error = polelab(*arguments.split())
    assert (code, out) == (1, "")
    assert cause in error


def press_ctrl_c(monkeypatch, *moments):
    """At a job's first report, which comes on the main thread, with the clock reading these seconds."""
    waiting, report = list(moments), core.Watcher.report
    monkeypatch.setattr(output, "time", SimpleNamespace(monotonic=lambda: waiting.pop(0)))

    def interrupted(watch, share):
        while waiting:
            signal.raise_signal(signal.SIGINT)
        report(watch, share)

    monkeypatch.setattr(core.Watcher, "report", interrupted)


def test_ctrl_c_saves_what_was_learned(polelab, monkeypatch):
    press_ctrl_c(monkeypatch, 0, 0.2)  # `timeout` delivers one press twice
    code, out, error = polelab("train", "--episodes", 500_000, "--seeds", 1, "--out", "a.safetensors")
    assert (code, error) == (130, "")
    assert "partial" in out
    assert core.load("a.safetensors").partial


def test_a_second_ctrl_c_ends_the_program(polelab, monkeypatch):
    press_ctrl_c(monkeypatch, 0, 2)
    monkeypatch.setattr(output.os, "_exit", sys.exit)
    assert polelab("train", "--episodes", 500_000, "--seeds", 1, "--out", "a.safetensors") == (130, "", "")
    assert not Path("a.safetensors").exists()


def test_options_that_an_experiment_would_ignore_are_refused(polelab, small_experiment):
    core.save(small_experiment, "a.safetensors")
    assert "is for an ONNX policy" in polelab("evaluate", "a.safetensors", "--output", "logits")[2]
    assert "on cartpole, not on pendulum" in polelab("evaluate", "a.safetensors", "--task", "pendulum")[2]
    assert polelab("evaluate", "a.safetensors", "--task", "cartpole")[0] == 0


def test_help_does_not_load_numba():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "core", "train", "--help"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "gamma" in result.stdout
    assert "numba" not in result.stderr and "pydantic" in result.stderr


def test_seeds_are_a_count_a_range_or_a_list(polelab):
    for seeds, expected in (("2", [0, 1]), ("4-6", [4, 5, 6]), ("9,3", [9, 3])):
        _, out, _ = polelab("train", "--episodes", 5, "--seeds", seeds, "--json")
        assert [run["seed"] for run in json.loads(out)["runs"]] == expected
    assert polelab("train", "--seeds", "many")[0] == 2
    assert polelab("train", "--seeds", "0-99999999999999")[0] == polelab("train", "--seeds", "5-2")[0] == 1


def test_compare_takes_files_and_marks_a_mistake(polelab, data):
    _, out, _ = polelab(
        "train", "--steps", 2000, "--seeds", 6, "--mistake", "sign", "--out", "bad.safetensors"
    )
    assert out.startswith("Broken on purpose") and "Area under the curve, over steps" in out
    code, out, _ = polelab(
        "compare", "bad.safetensors", "gamma=0.9", data / "logs/three_seeds.csv", "--seeds", "1-6"
    )
    assert code == 0 and "bad.safetensors (mistake: sign)" in out and "only as far as 2,000 steps" in out
    assert "No such file" in polelab("compare", "ppo", "absent.csv")[2]


def test_a_wide_sweep_prints_its_best_cells_and_saves_them_all(polelab):
    axes = "gamma=0.5:0.99:4", "learning_rate=0.001:0.1:3", "mistake=none,sign"
    _, out, _ = polelab("sweep", *axes, "--steps", 500, "--seeds", 1, "--measure", "area", "--csv", "a.csv")
    best = pd.read_csv("a.csv").query("stage == 'grid'")["area"].max()
    assert "best 20 of 24 cells" in out and out.splitlines()[2].split()[4] == f"{best:.0f}"


@pytest.mark.parametrize(
    ("options", "baseline"),
    [
        ("--preset tutorial --baseline", True),
        ("--preset tutorial --baseline --gamma 0.9", True),
        ("--no-baseline", False),
        ("--baseline off", False),
        ("--baseline=running-mean", "running-mean"),
        ("--baseline rloo --episodes-per-update 2", "rloo"),
    ],
)
def test_the_baseline_is_a_switch_or_a_choice(polelab, options, baseline):
    assert polelab(*f"train --episodes 4 --seeds 1 --out a.safetensors {options}".split())[0] == 0
    assert core.load("a.safetensors").config.baseline == baseline
