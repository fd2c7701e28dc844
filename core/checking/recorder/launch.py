"""Pole Lab's recorder: run a PyTorch program for a few updates, and write down its gradients.

    python polelab_recorder.py train.py [its arguments]      writes train.trace

In a hosted notebook, restart, run your cells, and then:

    import polelab_recorder; polelab_recorder.record_notebook()      writes notebook.trace

Give the trace to `polelab check`, or to the "Your code" tab. It holds numbers and a few lines of
your code, and no pickle. The program runs in a temporary copy. That guards against accidents: it is
not a sandbox for strangers' code.
"""

from __future__ import annotations

import argparse
import ast
import json
import linecache
import os
import re
import subprocess
import sys
import tempfile
import threading
import traceback
import types
from importlib.util import decode_source, find_spec
from pathlib import Path
from typing import NoReturn

SECONDS = 60
CRASHED, REFUSED = 10, 11  # exit codes
REACH = "Pole Lab checks REINFORCE, actor-critic, A2C and PPO, written in PyTorch."
UNREADABLE = (OSError, ValueError, SyntaxError, KeyError, TypeError)  # what a bad script or notebook raises
IMPORT_START = r"(?m)^\s*(?:lazy\s+)?"  # all that may stand before `from` or `import`
_IMPORT = re.compile(rf"{IMPORT_START}(?:from\s+([\w.]+)\s+)?import\s+\(?\s*([\w., ]+)")
_PYTHON_MAGICS = ("%%time", "%%capture")


def cells_of(script: Path) -> dict[str, str]:
    """A program's code, by the file name that its tracebacks show."""
    if script.suffix.lower() != ".ipynb":
        return {str(script): decode_source(script.read_bytes())}
    cells = [
        "".join(c["source"]) for c in json.loads(script.read_bytes())["cells"] if c["cell_type"] == "code"
    ]
    return {f"{script}#{number}": _without_magics(cell) for number, cell in enumerate(cells, 1)}


def _without_magics(cell: str) -> str:
    """Shell commands and magics become `pass`, and lines keep their numbers."""
    if "polelab_recorder" in cell or (cell.startswith("%%") and not cell.startswith(_PYTHON_MAGICS)):
        return ""
    try:
        ast.parse(cell)
    except SyntaxError:
        cell = re.sub(r"(?m)^([ \t]*)%time ", r"\1", cell)
        return re.sub(r"(?m)^([ \t]*)(?:\w+ *= *!|!(?!=)|%+[a-z]|pip3? install ).*$", r"\1pass", cell)
    return cell


def source_near(script: Path) -> str:
    """The program's text, with that of the modules of its own that it imports."""
    texts, seen = list(cells_of(script).values()), set[Path]()
    for text in texts:
        for module, names in _IMPORT.findall(text):
            for name in ("", *re.findall(r"[\w.]+", names)):
                parts = [part for part in f"{module}.{name}".split(".") if part]
                tail = "/".join(parts)
                for folder in ("", "*/", "*/*/", "../") if parts else ():
                    for pattern in (f"{folder}{tail}.py", f"{folder}{tail}/__init__.py"):
                        for file in set(script.parent.glob(pattern)) - seen:
                            seen.add(file)
                            texts.append(file.read_text("utf-8", "replace") if len(seen) < 200 else "")
    return "\n".join(texts)


def out_of_reach(source: str) -> str:
    """Why a program cannot be checked, as far as its text shows. It is empty if there is no reason."""

    def imports(names: str) -> bool:
        return bool(re.search(rf"{IMPORT_START}(?:from|import)\s+(?:[\w. ]+,\s*)*(?:{names})\b", source))

    code = re.sub(r"(?s)\"\"\".*?\"\"\"|#[^\n]*", "", source)
    if not imports("torch|stable_baselines3"):
        for name, modules in (
            ("JAX", "jax|flax"),
            ("TensorFlow", "tensorflow|keras"),
            ("NumPy alone", "numpy"),
        ):
            if imports(modules) and (name != "NumPy alone" or ".step(" in code):
                return f"This program uses {name}. {REACH}"
    on_policy = r"(?i)softmax|categorical|normal\(|log_?p|logsumexp|cross_?entropy|\bppo\b|\ba2c\b"
    off_policy = r"(?i)dqn|q_?net|q_?values|replay|\b(sac|td3|ddpg)\b"
    if re.search(off_policy, code) and not re.search(on_policy, code):
        return f"This program learns action values, as DQN does. {REACH}"
    return ""


def _execute(script: Path, arguments: list[str]) -> None:
    sys.argv = [str(script), *arguments]
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    program.__file__ = str(script)
    if script.suffix.lower() == ".ipynb":
        vars(program)["display"] = print
    for name, code in cells_of(script).items():
        linecache.cache[name] = (len(code), None, code.splitlines(True), name)
        exec(compile(code, name, "exec", dont_inherit=True), vars(program))


def _refuse(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(REFUSED)


def record(script: Path, arguments: list[str], out: Path, seconds: float) -> None:
    """Run the program under watch. This ends the process."""
    from .environments import watch_environments
    from .log import Log
    from .pytorch import watch_pytorch
    from .shelter import Shelter
    from .stand_ins import stand_in

    try:
        source = source_near(script)
    except UNREADABLE as error:
        _refuse(f"Cannot read {script.name} as a Python script or a notebook: {error}.")
    if reason := out_of_reach(source):
        _refuse(reason)
    if missing := _missing_library():
        _refuse(f"{sys.executable} has no {missing}. Use the Python that runs your program (--python PATH).")

    shelter = Shelter(script)
    log = Log(shelter, out)
    shelter.enter()
    sys.path[0] = str(shelter.script.parent)
    stand_in(on_question=lambda: log.mark("question"))
    watch_environments(log, source)
    watch_pytorch(log)
    timer = threading.Timer(seconds, log.finish, ["time"])
    timer.daemon = True
    timer.start()
    try:
        _execute(shelter.script, arguments)
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            log.finishing.acquire()
            crash = traceback.TracebackException.from_exception(error)
            crash.stack[:] = [frame for frame in crash.stack if frame.filename != __file__]
            told = "".join(crash.format()).replace(str(shelter.script.parent), str(script.parent))
            if isinstance(error, AssertionError) and log.steps:
                print(
                    "The recorder adds noise to rewards, which may be what broke this assertion.",
                    file=sys.stderr,
                )
            print(told, file=sys.stderr, end="")
            shelter.leave(CRASHED)
    log.finish("ended")


def _missing_library() -> str:
    if not find_spec("torch"):
        return "PyTorch"
    return "" if find_spec("gymnasium") or find_spec("gym") else "Gymnasium"


def record_notebook(out: str = "notebook.trace") -> None:
    """Record the cells that this notebook has run. A new process keeps its variables as they are."""
    history = sys.modules["IPython"].get_ipython().history_manager.input_hist_raw[1:]
    cells = [{"cell_type": "code", "source": cell} for cell in history]
    with tempfile.TemporaryDirectory(prefix="polelab-") as folder:
        notebook = Path(folder, "notebook.ipynb")
        notebook.write_text(json.dumps({"cells": cells}))
        paths = os.pathsep.join([os.getcwd(), *filter(None, sys.path)])
        done = subprocess.run(
            [sys.executable, __file__, "--out", out, str(notebook)],
            env={**os.environ, "PYTHONPATH": paths},
            capture_output=True,
            text=True,
        )
    print(done.stderr if done.returncode else f"Wrote {out}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, help="the trace to write")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="stop the program after this long")
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    out = (given.out or Path(given.script.stem + ".trace")).absolute()
    if out.exists():
        with out.open("rb") as file:
            if b'"polelab-trace"' not in file.read(100):
                _refuse(f"{out} exists, and is not a trace. Choose another name with --out.")
    if not os.access(out.parent, os.W_OK):
        _refuse(f"Cannot write {out}: its folder must exist and be writable.")
    record(given.script.resolve(), given.arguments, out, given.seconds)
