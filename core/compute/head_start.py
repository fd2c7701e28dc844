"""On the very first launch, compile on another core while the server and the browser start."""

import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from .cache import FOLDER

_CHILDREN: list[subprocess.Popen[bytes]] = []


def python(*arguments: str, **options: Any) -> subprocess.Popen[Any]:
    """Another Python, which imports what this one does. Its errors are not shown."""
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", *arguments]
    return subprocess.Popen(command, env=settings, stderr=subprocess.DEVNULL, **options)


def begin(program: str) -> None:
    """Run this Python program to fill the cache, if there is none yet and one can be made."""
    with suppress(OSError):
        FOLDER.mkdir(parents=True)
        program += "\nimport os; os._exit(0)"  # freeing the compiler's objects would take half a second
        _CHILDREN.append(python("-c", program, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))


def is_under_way() -> bool:
    return any(child.poll() is None for child in _CHILDREN)


def wait() -> None:
    """If the child has failed, the caller will find nothing in the cache, and compile for itself."""
    for child in _CHILDREN:
        child.wait()
