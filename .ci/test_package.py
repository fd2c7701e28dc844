"""The package as users get it, outside the checkout. It downloads dependencies, so only CI runs it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
import zipfile
from collections.abc import Iterator
from pathlib import Path

import psutil
import pytest
from serving import ROOT, browser, server, visit


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("home")
    venv.create(folder / "env", with_pip=True)
    return folder


def test_the_wheel_adds_one_name(wheel: Path) -> None:
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {name for name in tops if not name.endswith(".dist-info")} == {"polelab"}


def settings(home: Path) -> dict[str, str]:
    return {"PYTHONPATH": "", "NUMBA_CACHE_DIR": str(home / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}


def run(home: Path, program: str, *arguments: object, cwd: Path | None = None) -> str:
    command = [home / "env/bin" / program, *map(str, arguments)]
    return subprocess.check_output(command, cwd=cwd or home, env=os.environ | settings(home), text=True)


@pytest.fixture(scope="module", params=["wheel", "git", "editable"])
def installed(request: pytest.FixtureRequest, wheel: Path, home: Path) -> Iterator[Path]:
    """The home, with Pole Lab installed in one way. A copy is made read-only, and must not change."""
    source = {"wheel": [wheel], "git": [f"git+{ROOT.as_uri()}"], "editable": ["-e", ROOT]}[request.param]
    run(home, "pip", "uninstall", "--quiet", "--yes", "polelab")
    run(home, "pip", "install", "--quiet", *source)
    files = sorted(home.glob("env/lib/*/site-packages/polelab/**/*"))
    assert bool(files) == (request.param != "editable")
    for file in files:
        file.chmod(file.stat().st_mode & ~0o222)
    yield home
    for file in files:
        file.chmod(file.stat().st_mode | 0o200)
    after = sorted(home.glob("env/lib/*/site-packages/polelab/**/*"))
    assert after == files, "root ignores permissions, so this is the real check"


def test_the_command_api_and_app_work_and_compile_once(installed: Path) -> None:
    def compiled() -> dict[Path, int]:
        return {file: file.stat().st_mtime_ns for file in installed.glob("cache/*/*")}

    shutil.rmtree(installed / "cache", ignore_errors=True)
    assert len(json.loads(run(installed, "polelab", "train", "--json"))["runs"]) == 16
    first = compiled()
    assert first
    assert run(installed, "python", "-c", "from polelab import core; print(len(core.train().runs))") == "16\n"
    with (
        server([installed / "env/bin/polelab", "app"], installed, **settings(installed)) as (
            process,
            address,
        ),
        browser() as chromium,
    ):
        page = chromium.new_page()
        for name in sorted(path.stem for path in ROOT.glob("pages/*.py")):
            visit(page, address if name == "train" else f"{address}/{name}")
            assert not page.get_by_test_id("stException").count(), name
        visit(page, address)
        page.get_by_test_id("stVegaLiteChart").first.wait_for()
        listening = {each.laddr.ip for each in psutil.Process(process.pid).net_connections()}
        assert listening <= {"127.0.0.1", "::1"}
    assert len({file.parent for file in compiled()}) == 1
    assert first.items() <= compiled().items()


def test_the_charts_can_be_imported_and_share_the_one_core(installed: Path) -> None:
    program = """
import importlib, pkgutil, sys
from polelab.core import charts
for module in pkgutil.iter_modules(charts.__path__):
    importlib.import_module(f"polelab.core.charts.{module.name}")
print(len({module for name, module in sys.modules.items() if name.endswith("core.compute.jit")}))
"""
    assert run(installed, "python", "-c", program) == "1\n"


def test_a_users_own_core_is_left_to_them(installed: Path, tmp_path: Path) -> None:
    (tmp_path / "core.py").write_text("OWNER = 'user'")
    program = "from polelab import core as ours; import core; print(core.OWNER, ours.Config(gamma=0.5).gamma)"
    assert run(installed, "python", "-c", program, cwd=tmp_path) == "user 0.5\n"


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_the_docs_examples_run_as_printed(installed: Path, tmp_path: Path) -> None:
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        python, console = (
            "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
            for language in ("python", "console")
        )
        if python:
            (tmp_path / page.stem).mkdir()
            run(installed, "python", "-c", python, cwd=tmp_path / page.stem)
            for line in filter(None, console.splitlines()):
                run(installed, *shlex.split(line)[1:], cwd=tmp_path / page.stem)
