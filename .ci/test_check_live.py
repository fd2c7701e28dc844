"""The recorder, live, on programs of our own. Every path and tracker in here is the test's own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import core
from core.checking import advantages
from core.checking.recorder import RECORDER_NAME, recorder_source
from core.checking.report import Check
from core.checking.running import MAX_SECONDS
from run import ROOT

AGENT, EXAMPLE = ROOT / "tests/programs/agent.py", ROOT / "core/checking/example/train.py"
MENDED = EXAMPLE.read_text("utf-8").replace("torch.stack(log_probs)", "torch.cat(log_probs)")
UNHURRIED = ("--seconds", str(MAX_SECONDS))


@pytest.fixture(autouse=True)
def unhurried(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(advantages, "MAX_SEARCH_SECONDS", MAX_SECONDS)


def checked(program: Path, python: Path, habits: str = "") -> Check:
    """With all the time that a slow machine could need."""
    return core.check(program, habits.split(), python, MAX_SECONDS)


def written(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text), "utf-8")
    return path


def contents(folder: Path) -> dict[Path, tuple[bytes, int]]:
    files = sorted(folder.rglob("*"))
    return {file: (file.read_bytes() if file.is_file() else b"", file.stat().st_mtime_ns) for file in files}


@pytest.mark.parametrize(
    ("habits", "faults"),
    [
        ("ppo gaussian standardise huber", []),
        ("ppo acrobot by-hand clip-wrong entropy-sign", ["clip-wrong", "entropy-sign"]),
        (
            "a2c scaled-inputs advantage-not-detached stale-gradient",
            ["stale-gradient", "advantage-not-detached"],
        ),
        ("reinforce same-start wrong-action", ["wrong-action"]),
        ("ppo many-epochs", []),
        ("reinforce watched", []),
    ],
)
def test_a_program_with_arguments(torch_python: Path, habits: str, faults: list[str]) -> None:
    result = checked(AGENT, torch_python, habits)
    assert [fault.id for fault in result.faults] == faults
    assert result.verdict == ("faulty" if faults else "correct")
    assert result.method["gamma"] == 0.97


@pytest.mark.parametrize(
    ("habits", "shaped"),
    [
        ("a2c broadcast shaped", True),
        ("a2c gaussian broadcast", False),
        ("a2c broadcast-baseline", False),
        ("a2c td scaled-rewards broadcast-baseline", False),
    ],
)
def test_the_method_behind_a_broadcast(torch_python: Path, habits: str, shaped: bool) -> None:
    result = checked(AGENT, torch_python, habits)
    wanted = {"algorithm": "actor-critic", "gamma": 0.97, "baseline": True}
    wanted |= {"gae_lambda": 0 if "td" in habits else 0.9}
    wanted |= {"entropy_bonus": 0.02, "standardise": False, "summed_loss": False, "shaped_rewards": shaped}
    assert [fault.id for fault in result.faults] == ["broadcast"]
    assert {name: result.method.get(name) for name in wanted} == wanted
    assert result.weights and abs(result.weights.given - result.weights.due).max() > 0.1


@pytest.mark.parametrize("habits", ["centred summed", "centred", "standardise summed"])
def test_centring_is_not_taken_for_standardising(torch_python: Path, habits: str) -> None:
    method = checked(AGENT, torch_python, f"reinforce {habits}").method
    assert (method["standardise"], method["summed_loss"]) == ("standardise" in habits, "summed" in habits)


def test_a_mean_is_not_taken_for_a_sum_beside_a_large_penalty(torch_python: Path, tmp_path: Path) -> None:
    program = MENDED.replace("float(reward)", "-200.0 if failed or cut_off else float(reward)")
    assert checked(written(tmp_path / "train.py", program), torch_python).method["summed_loss"] is False


def test_a_fault_in_the_returns_is_not_placed_in_a_docstring(torch_python: Path) -> None:
    [fault] = checked(AGENT, torch_python, "reinforce returns-reversed").faults
    assert fault.code == "total = reward + GAMMA * total"


def test_the_one_file_recorder_still_gives_the_worked_examples_result(
    torch_python: Path, tmp_path: Path
) -> None:
    (tmp_path / RECORDER_NAME).write_text(recorder_source(), "utf-8")
    subprocess.run([torch_python, RECORDER_NAME, *UNHURRIED, EXAMPLE], cwd=tmp_path, check=True)
    fresh, shipped = core.check(tmp_path / "train.trace"), core.check(EXAMPLE.with_suffix(".trace"))
    assert [(f.id, f.line, f.code) for f in fresh.faults] == [(f.id, f.line, f.code) for f in shipped.faults]


def test_stable_baselines3_with_worker_processes_and_normalising(torch_python: Path, tmp_path: Path) -> None:
    program = """
        from stable_baselines3 import PPO
        from stable_baselines3.common.env_util import make_vec_env
        from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize
        envs = VecNormalize(make_vec_env("CartPole-v1", 2, vec_env_cls=SubprocVecEnv))
        PPO("MlpPolicy", envs, n_steps=64, n_epochs=2, gamma=0.9, tensorboard_log="logs").learn(10**6)
    """
    result = checked(written(tmp_path / "train.py", program), torch_python)
    assert (result.verdict, result.description) == ("correct", "PPO with GAE (γ 0.9, λ 0.95) and clip 0.2")


def test_a_notebook_for_old_gym_in_several_files(torch_python: Path, tmp_path: Path) -> None:
    old = (
        EXAMPLE.read_text("utf-8")
        .replace("import gymnasium as gym", "import gym")
        .replace("state, _ =", "state =")
    )
    old = old.replace("failed, cut_off, _", "done, _").replace("done = failed or cut_off", "env.render()")
    start, loop = old.replace("gamma = 0.99", "from settings.usual import gamma").split(
        "\nfor _episode in range"
    )
    written(tmp_path / "settings/usual.py", "gamma = 0.95")
    cells = ["!pip install gym\n%matplotlib inline", start, f"%%time\nfor _episode in range{loop}"]
    notebook = {"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]}
    result = checked(written(tmp_path / "work.ipynb", json.dumps(notebook)), torch_python)
    assert [(f.id, f.place) for f in result.faults] == [("broadcast", "work.ipynb, cell 3, line 19")]
    assert result.method["gamma"] == 0.95


def test_lazy_imports_are_followed(torch_python: Path, tmp_path: Path) -> None:
    """They are new in Python 3.15, which Pole Lab's own Python could not parse."""
    lazy = re.sub(r"(?m)^(import|from) ", r"lazy \1 ", EXAMPLE.read_text("utf-8"))
    written(tmp_path / "learner.py", f"import numpy\nlazy import wandb\nwandb.init()\n{lazy}")
    program = written(tmp_path / "train.py", "import numpy\nlazy import learner\nlearner.env.step(0)")
    assert [fault.id for fault in checked(program, torch_python).faults] == ["broadcast"]


def test_nothing_of_the_users_is_changed_and_no_tracker_is_called(torch_python: Path, tmp_path: Path) -> None:
    home, away = tmp_path / "project", tmp_path / "away"
    for name in ("model.pt", "log.txt", "old.txt", "moved.txt", "runs/1/events", "shell.txt"):
        written(home / name, "mine")
        written(away / name, "mine")
    (home / "linked").symlink_to(away)
    written(
        home / "wandb.py",
        f"open({str(away / 'called')!r}, 'w'); raise SystemExit('the tracker was imported')",
    )
    habits = f"""
        import os, pathlib, shutil, sqlite3, subprocess, numpy, torch, wandb
        from torch.utils.tensorboard import SummaryWriter
        wandb.init(config={{"rate": 3}})
        assert wandb.config.rate == 3 and input("Overwrite?") == "" and os.environ["MPLBACKEND"] == "Agg"
        for folder in map(pathlib.Path, (".", "../away", "linked", {str(home)!r})):
            torch.save([1], folder / "model.pt")
            assert torch.load(folder / "model.pt") == [1]
            with open(folder / "log.txt", "a") as log:
                log.write("!")
            assert (folder / "log.txt").read_text().startswith("mine!")
            (folder / "old.txt").unlink()
            os.replace(folder / "moved.txt", folder / "log2.txt")
            shutil.rmtree(folder / "runs")
            os.makedirs(folder / "runs/2/deep")
            numpy.save(folder / "runs/2/deep/scores.npy", [1])
            shutil.copy(folder / "model.pt", folder / "best.pt")
            SummaryWriter(folder / "board").add_scalar("score", 1)
            os.system(f"rm {{folder}}/shell.txt")
            subprocess.run(["rm", folder / "shell.txt"], check=True)
        try:
            sqlite3.connect({str(away / "study.db")!r})
        except PermissionError:
            pass
    """
    program = written(home / "train.py", dedent(habits) + MENDED.replace('-v1"', '-v1", render_mode="human"'))
    before = contents(tmp_path)
    assert checked(program, torch_python).verdict == "correct"
    assert contents(tmp_path) == before


def test_a_crash_shows_the_programs_own_traceback(torch_python: Path, tmp_path: Path) -> None:
    program = written(tmp_path / "train.py", "import torch\n\ntorch.ones(2) * torch.ones(3)\n")
    with pytest.raises(core.Refusal, match="The size of tensor a") as refusal:
        checked(program, torch_python)
    assert f'File "{program}", line 3' in str(refusal.value)
    assert RECORDER_NAME not in str(refusal.value)


def test_a_program_that_never_ends_is_stopped_and_writes_nothing_even_then(
    torch_python: Path, tmp_path: Path
) -> None:
    program = f"import torch\nwhile True: open({str(tmp_path / 'log.txt')!r}, 'w').close()"
    result = core.check(written(tmp_path / "a.py", program), (), torch_python, seconds=1)
    assert result.unconfirmed == ["No Gymnasium environment was stepped before the time limit."]
    assert not (tmp_path / "log.txt").exists()


def test_a_folder_of_submissions(torch_python: Path, tmp_path: Path) -> None:
    written(tmp_path / "ada/learner.py", MENDED)
    written(tmp_path / "ada/plot.py", "print('a plot')")
    written(tmp_path / "bo.py", MENDED.replace("    optimiser.step()", ""))
    command = [sys.executable, "-m", "core", "check", tmp_path, "--python", os.fspath(torch_python), "--json"]
    done = subprocess.run([*command, *UNHURRIED], cwd=ROOT, capture_output=True, text=True)
    rows = {row["submission"]: [fault["id"] for fault in row["faults"]] for row in json.loads(done.stdout)}
    assert (done.returncode, rows) == (3, {"ada": [], "bo.py": ["no-update"]})
