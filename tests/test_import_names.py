"""`import core` and `from polelab import core` in a clone. `.ci/test_package.py` tries the installed ones."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "name", ["core", "core.errors", "core.compute.cache", "core.charts.learning", "ui.display"]
)
def test_both_names_give_one_module(name):
    module = import_module(f"polelab.{name}")
    assert module is import_module(name)
    assert module.__name__ == module.__spec__.name == name


def test_a_missing_module_is_missing_under_the_name_that_was_asked_for():
    with pytest.raises(ModuleNotFoundError, match=r"polelab\.core\.absent"):
        import_module("polelab.core.absent")


def test_someone_elses_core_is_left_to_them(tmp_path):
    (tmp_path / "core.py").write_text("OWNER = 'user'")
    program = "from polelab import core as ours; import core; print(core.OWNER, ours.Config(gamma=0.5).gamma)"
    settings = os.environ | {"PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=settings, text=True)
    assert printed == "user 0.5\n"
