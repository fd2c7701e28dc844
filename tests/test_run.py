"""How run.py chooses a Python, and what it leaves behind."""

import subprocess
import sys

import pytest

import run


@pytest.mark.parametrize(
    ("version", "has_better", "outcome"),
    [
        ((3, 11), True, "python3.14"),
        ((3, 15), True, "python3.14"),
        ((3, 13), True, "own"),  # all that an Intel Mac can use
        ((3, 14), True, "own"),
        ((3, 15), False, "own"),
        ((3, 12), False, run.PLATFORMS),
    ],
)
def test_it_changes_python_only_when_its_own_will_not_do(version, has_better, outcome, monkeypatch):
    monkeypatch.chdir(run.ROOT)
    monkeypatch.setattr(run.shutil, "which", lambda name: name if has_better else None)
    monkeypatch.setattr(run, "environment", lambda *_: "own")
    monkeypatch.setattr(run, "hand_over", lambda command: sys.exit(command[0]))
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as ending:
        patch.setattr(sys, "version_info", version)
        run.main([])
    assert ending.value.code == outcome


@pytest.fixture
def without_pip(monkeypatch):
    """Environments are made quickly, and installing into them fails."""
    create = run.venv.create
    monkeypatch.setattr(run.venv, "create", lambda folder, with_pip: create(folder, symlinks=True))


@pytest.mark.usefixtures("without_pip")
@pytest.mark.parametrize("existed", [False, True])
def test_a_failed_installation_removes_only_a_folder_that_it_made(existed, tmp_path):
    folder = tmp_path / "env"
    if existed:
        folder.mkdir()
    with pytest.raises(SystemExit, match="installation failed"):
        run.environment(folder, run.ROOT / "requirements.txt")
    assert folder.exists() == existed


def test_an_environment_with_too_old_a_python_is_named_and_kept(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    monkeypatch.setattr(run, "OLDEST", (4, 0))
    with pytest.raises(SystemExit, match="too old a Python"):
        run.environment(tmp_path, run.ROOT / "requirements.txt")
    assert (tmp_path / "pyvenv.cfg").exists()
