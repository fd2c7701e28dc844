"""Build the project's own environment in .venv, then start the app or run the tests.

python3 run.py [Streamlit's flags]
python3 run.py test [pytest's flags]
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
OLDEST, NEWEST = (3, 13), tuple(map(int, (ROOT / ".python-version").read_text().split(".")))
PLATFORMS = (
    "Pole Lab needs Python 3.14 (onnxruntime has no build for 3.15), on Linux (x86-64 or ARM64, with glibc), "
    "Windows (x86-64) or macOS 14 or later; on an Intel Mac or macOS 13 it needs Python 3.13."
)


def environment(folder: Path, requirements: Path) -> Path:
    """The Python of an environment that has these requirements. It installs only after a change."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    is_new = not folder.exists()
    if not python.exists():
        venv.create(folder, with_pip=True)
    if subprocess.call([python, "-S", "-c", f"import sys; sys.exit(sys.version_info < {OLDEST})"]):
        sys.exit(f"{folder.name} has too old a Python. Delete that folder, and run this again.")
    wanted = requirements.read_bytes() + (ROOT / "requirements.txt").read_bytes()
    stamp = folder / f"{requirements.name}.installed"
    if not stamp.exists() or stamp.read_bytes() != wanted:
        print(f"Installing {requirements.name} into {folder.name}. This happens once.", flush=True)
        # On an older Mac, an older wheel serves where the newest release would have to be built.
        wheels = "--prefer-binary", "--only-binary=numba,llvmlite,onnx"
        if subprocess.call([python, "-m", "pip", "install", "--quiet", *wheels, "-r", requirements]):
            if is_new:  # so that another Python can try
                shutil.rmtree(folder)
            sys.exit(f"The installation failed; pip's reason is above. {PLATFORMS}")
        stamp.write_bytes(wanted)
    return python


def hand_over(command: list[str]) -> int:
    if os.name != "nt":
        os.execv(command[0], command)  # so that Ctrl-C and kill reach the server itself
    return subprocess.call(command)


def main(arguments: list[str]) -> int:
    os.chdir(ROOT)
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        if better := shutil.which("python{}.{}".format(*NEWEST)):
            return hand_over([better, str(ROOT / "run.py"), *arguments])
        if sys.version_info < OLDEST:  # a newer one may try, since the missing builds will come
            sys.exit(PLATFORMS)
    if arguments[:1] == ["test"]:
        requirements, command = "requirements-dev.txt", ["pytest", *arguments[1:]]
    else:
        requirements, command = "requirements.txt", ["core", "app", *arguments]
    return hand_over([str(environment(ROOT / ".venv", ROOT / requirements)), "-m", *command])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
