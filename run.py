"""Build the project's own environment in .venv, then start the app or run the tests.

python3 run.py [Streamlit's flags]
python3 run.py test [pytest's flags]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PLATFORMS = (
    "Pole Lab needs Python 3.11 or later, on Linux (x86-64 or ARM64, with glibc), Windows (x86-64) or "
    "macOS 12 or later; up to Python 3.13 on an Intel Mac or macOS 13, and 3.12 on macOS 12."
)


def environment(folder: Path, requirements: Path) -> Path:
    """The Python of an environment that has these requirements. It installs only after a change."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    wanted = requirements.read_bytes() + (ROOT / "requirements.txt").read_bytes()
    stamp = folder / f"{requirements.name}.installed"
    if not stamp.exists() or stamp.read_bytes() != wanted:
        print(f"Installing {requirements.name} into {folder.name}. This happens once.", flush=True)
        # On an older system, an older wheel serves where the newest release would have to be built.
        wheels = "--prefer-binary", "--only-binary=numba,llvmlite,onnx"
        if subprocess.call([python, "-m", "pip", "install", "--quiet", *wheels, "-r", requirements]):
            sys.exit(f"The installation failed; pip's reason is above. {PLATFORMS}")
        stamp.write_bytes(wanted)
    return python


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python meets first
        sys.exit(PLATFORMS)
    if arguments[:1] == ["test"]:
        requirements, command = "requirements-dev.txt", ["pytest", *arguments[1:]]
    else:
        requirements, command = "requirements.txt", ["core", "app", *arguments]
    python = str(environment(ROOT / ".venv", ROOT / requirements))
    os.chdir(ROOT)
    if os.name != "nt":
        os.execv(python, [python, "-m", *command])  # so that Ctrl-C and kill reach the server itself
    return subprocess.call([python, "-m", *command])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
