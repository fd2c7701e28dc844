"""The recorder, which runs in the user's environment and never in Pole Lab's process.

Its parts are joined into one file that needs only PyTorch, NumPy and Gymnasium (or Gym).
"""

import re
from pathlib import Path

RECORDER_NAME = "polelab_recorder.py"
_PARTS = (
    *("launch", "log", "shelter", "stand_ins", "environments"),
    *("graph", "heads", "layers", "losses", "distributions", "pytorch"),
)
_START = '\n\nif __name__ == "__main__":\n    main()\n'


def recorder_source() -> str:
    """The recorder as one file."""
    texts = [(Path(__file__).parent / f"{part}.py").read_text("utf-8") for part in _PARTS]
    texts[1:] = [text.replace("from __future__ import annotations\n", "") for text in texts[1:]]
    return re.sub(r"(?m)^ *from \.\w+ import .*\n", "", "\n\n".join(texts)) + _START
