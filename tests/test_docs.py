"""The docs' examples run, their links lead somewhere, and their tables match the code."""

import re
import shlex
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from test_pages import charts, opened

import core
from core import cli
from core.settings.config import Config
from core.settings.notation import write_value

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
SETTINGS = ROOT / "docs/settings.md"


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[path], re.DOTALL)


@pytest.mark.parametrize(
    "path", [path for path in PAGES if blocks(path, "python")], ids=lambda path: path.name
)
def test_examples_run(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(path, "python")), {})
    for line in "".join(blocks(path, "console")).splitlines():
        monkeypatch.setattr(sys, "argv", shlex.split(line)[1:])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        assert not stop.value.code, line
    assert capsys.readouterr().out


@pytest.mark.parametrize("address", re.findall(r"\((http://localhost[^)]*)\)", PAGES[ROOT / "docs/lab.md"]))
def test_the_labs_links_open(address):
    parts = urlsplit(address)
    app = opened(parts.path.strip("/") or "train", **parse_qs(parts.query))
    assert not app.error
    assert charts(app)


def test_links_between_pages_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
            assert (path.parent / target).exists(), target
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in PAGES[(path.parent / target).resolve()].lower(), (
                    anchor
                )


def test_the_readme_lists_every_page():
    listed = re.findall(r"\((docs/[\w-]+\.md)\)", PAGES[ROOT / "README.md"].partition("## Docs")[2])
    assert {ROOT / each for each in listed} == set(ROOT.glob("docs/*.md"))


def test_the_settings_table_has_every_setting_and_its_default():
    table = dict(re.findall(r"^\| `(\w+)` \| `?([^|`]+)`? \|.*\|$", PAGES[SETTINGS], re.MULTILINE))
    assert table == {name: write_value(value) for name, value in Config()}


def test_the_presets_table_has_every_preset():
    section = PAGES[SETTINGS].partition("## Presets")[2]
    cells = re.findall(r"^\| (`[^|]+) \|", section, re.MULTILINE)
    assert sorted(re.findall(r"`([\w-]+)`", " ".join(cells))) == sorted(core.PRESETS)


def test_the_tasks_table_names_every_constant():
    row = re.search(r"^\| `physics` \|(.*)\|$", PAGES[ROOT / "docs/tasks.md"], re.MULTILINE)[1]
    named = [tuple(re.findall(r"`(\w+)`", cell)) for cell in row.split("|")]
    assert named == [task.physics._fields for task in core.TASKS.values()]
