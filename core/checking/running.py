"""Run the recorder on a program, in the user's own Python. The server never calls this."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import Refusal
from .recorder import RECORDER_NAME, recorder_source
from .recorder.launch import CRASHED, REFUSED, SECONDS

Location = str | os.PathLike[str]
PROGRAM_SUFFIXES = (".py", ".ipynb")
MAX_SECONDS = 3600
_GRACE = 60  # seconds, for starting PyTorch and for writing the trace
_MAX_TRACEBACK_BYTES = 20_000


def record(
    program: Location,
    arguments: Sequence[str] = (),
    python: Location | None = None,
    seconds: float = SECONDS,
    folder: Location | None = None,
) -> bytes:
    """The trace of a script or notebook, run as if from `folder`."""
    if not 0 < seconds <= MAX_SECONDS:
        raise Refusal(f"seconds must be above 0 and at most {MAX_SECONDS:,}, not {seconds}.")
    if not os.path.isfile(program):
        raise Refusal(f"Cannot read {program}: there is no such file.")
    interpreter = _interpreter(python)
    with TemporaryDirectory(prefix="polelab-", ignore_cleanup_errors=True) as name:
        recorder, trace, errors = (Path(name, file) for file in (RECORDER_NAME, "out.trace", "errors"))
        recorder.write_text(recorder_source(), "utf-8")
        options: list[Location] = ["--out", trace, "--seconds", str(seconds)]
        with errors.open("w+b") as stderr:
            try:
                code = subprocess.run(
                    [interpreter, recorder, *options, Path(program).absolute(), *arguments],
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=stderr,
                    env=os.environ | {"TMPDIR": name, "PYTHONIOENCODING": "utf-8", "OMP_NUM_THREADS": "1"},
                    timeout=seconds + _GRACE,
                ).returncode
            except subprocess.TimeoutExpired:
                raise Refusal(f"{program} hung, and was stopped after {seconds + _GRACE:.0f} s.") from None
            except OSError as error:
                raise Refusal(f"Cannot run {interpreter}: {error.strerror}.") from None
            stderr.seek(max(0, errors.stat().st_size - _MAX_TRACEBACK_BYTES))
            told = stderr.read().decode("utf-8", "replace").strip()
        if code == 0 and trace.exists():
            return trace.read_bytes()
    if code == REFUSED:
        raise Refusal(told.splitlines()[-1])
    raise Refusal(f"{program} {'crashed' if code == CRASHED else f'ended with code {code}'}:\n{told}")


def _interpreter(python: Location | None) -> str:
    """Pole Lab's own Python if that has PyTorch, and otherwise the one that the shell would run."""
    if python is None:
        return sys.executable if find_spec("torch") else shutil.which("python") or sys.executable
    if found := shutil.which(python):
        return os.path.abspath(found)
    raise Refusal(f"Cannot run {python}: give the path of a Python program, such as .venv/bin/python.")
