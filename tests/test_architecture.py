"""Imports run one way: pages → ui → core, and inside core only to folders that are listed earlier."""

import ast
from pathlib import Path

import pytest

from core.compute.cache import holds_kernels

ROOT = Path(__file__).parents[1]
CORE_ORDER = """
    errors compute tasks settings nn learning experiments analysis files checking charts cli __main__ __init__
""".split()  # noqa: SIM905


def imports(path):
    """Each imported module's dotted name, with relative ones resolved."""
    package = path.relative_to(ROOT).parts[:-1]
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name in ("chart", "frame"):  # a result's, when called
            node.body = [line for line in node.body if not getattr(line, "level", 0)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                yield ".".join(filter(None, (*base, node.module, alias.name))), node.level > 0


@pytest.mark.parametrize("path", sorted((ROOT / "core").rglob("*.py")), ids=lambda path: path.stem)
def test_core_imports_only_earlier_folders_and_no_interface(path):
    own = CORE_ORDER.index(path.relative_to(ROOT).parts[1].removesuffix(".py"))
    for name, is_relative in imports(path):
        top, *rest = name.split(".")
        if is_relative:
            assert CORE_ORDER.index(rest[0]) <= own, name
        else:
            assert top not in ("core", "ui", "pages", "pickle"), name
            assert top != "altair" or path.parent.name == "charts" or path.stem == "result", name
            assert top != "streamlit" or path.stem == "commands", "only `polelab app` may start Streamlit"


def test_ui_does_not_import_pages():
    assert not [
        name for path in (ROOT / "ui").rglob("*.py") for name, _ in imports(path) if name.startswith("pages")
    ]


@pytest.mark.parametrize(
    "path", sorted(filter(holds_kernels, (ROOT / "core").rglob("*.py"))), ids=lambda p: p.stem
)
def test_kernels_read_nothing_from_files_that_the_cache_does_not_watch(path):
    tree, unwatched = ast.parse(path.read_text(encoding="utf-8")), set()
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.level:
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                places = source.with_suffix(".py"), source / f"{alias.name}.py", source / "__init__.py"
                if not holds_kernels(next(place for place in places if place.is_file())):
                    unwatched.add(alias.asname or alias.name)
    kernels = [
        node
        for node in tree.body
        if {"kernel", "inlined", "portable"} & set(map(ast.unparse, getattr(node, "decorator_list", [])))
    ]
    read = {n.id for k in kernels for line in k.body for n in ast.walk(line) if isinstance(n, ast.Name)}
    assert not read & unwatched
