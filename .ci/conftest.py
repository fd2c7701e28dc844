"""Checks that download packages, so only `.ci/run` runs them."""

import os
import subprocess
from pathlib import Path

import pytest

from run import ROOT, environment

LATEST = "3.15"


@pytest.fixture(scope="session")
def torch_python() -> Path:
    """An environment like a user's: the latest Python, PyTorch and Stable-Baselines3, but not Pole Lab."""
    folder = ROOT / ".venv-torch"
    if not folder.exists():
        make = [f"python{LATEST}", "-m", "venv", folder]
        subprocess.run(make, env=os.environ | {"PYENV_VERSION": LATEST}, check=True)
    return environment(folder, ROOT / ".ci/requirements-torch.txt")
