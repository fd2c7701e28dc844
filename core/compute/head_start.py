"""On the very first launch, compile on another core while the server and the browser start."""

import os
import subprocess
import sys
from contextlib import suppress

from .cache import FOLDER

_CHILDREN: list[subprocess.Popen[bytes]] = []


def begin(program: str) -> None:
    """Run this Python program to fill the cache, if there is none yet and one can be made."""
    with suppress(OSError):
        FOLDER.mkdir(parents=True)
        settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        program += "\nimport os; os._exit(0)"  # freeing the compiler's objects would take half a second
        command, quiet = [sys.executable, "-P", "-c", program], subprocess.DEVNULL
        _CHILDREN.append(subprocess.Popen(command, env=settings, stdin=quiet, stdout=quiet, stderr=quiet))


def is_under_way() -> bool:
    return any(child.poll() is None for child in _CHILDREN)


def wait() -> None:
    """If the child has failed, the caller will find nothing in the cache, and compile for itself."""
    for child in _CHILDREN:
        child.wait()
