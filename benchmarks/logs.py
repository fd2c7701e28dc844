"""How often other people's training logs are read right.

    python -m benchmarks.logs FOLDER

FOLDER holds the logs and an `expected.json` that gives each one's right reading: `runs`, `points`, the
`first` scores and whether they are `averaged`, with any other right readings under `also`; or `refuse`.
`logs.json`, beside this file, is such a list, with the repository, path and commit of each log,
and the `set` that it was gathered in. Its readings are model-labelled.
"""

import json
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from core import Curve, Refusal, read_log
from core.files.logs import UnclearColumnError

OUTCOMES = ("right", "asked about", "refused", "misread")


def matches(curves: list[Curve], label: dict[str, Any]) -> bool:
    found = {
        "runs": len(curves),
        "points": sum(len(curve.values) for curve in curves),
        "averaged": curves[0].averaged,
    }
    first = label.get("first", [])
    start = curves[0].values[: len(first)]
    return (
        all(label.get(key, value) == value for key, value in found.items())
        and len(start) == len(first)
        and np.allclose(start, first, rtol=1e-3)
    )


def outcome(path: Path, label: dict[str, Any]) -> tuple[str, str]:
    """One of OUTCOMES, and what the reader said. To refuse or query what is no log is right."""
    try:
        curves = read_log(path, task=label.get("task", "cartpole"))
    except Refusal as error:
        kind = "asked about" if isinstance(error, UnclearColumnError) else "refused"
        return "right" if "refuse" in label else kind, str(error)
    is_right = "refuse" not in label and any(matches(curves, one) for one in (label, *label.get("also", ())))
    said = f"{len(curves)} × {curves[0].reading}, starting {curves[0].values[:3].round(3).tolist()}"
    return "right" if is_right else "misread", said


def main(folder: Path) -> None:
    labels = json.loads((folder / "expected.json").read_text("utf-8"))
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    seconds = []
    for name, label in labels.items():
        start = time.process_time()
        kind, said = outcome(folder / name, label)
        seconds.append(time.process_time() - start)
        counts[label.get("set", 1)][kind] += 1
        if kind != "right":
            expected = label.get("reading") or label.get("refuse")
            print(f"{kind}: {name}\n    expected: {expected}\n    got: {said}")
    for number, count in sorted(counts.items()):
        print(f"Set {number}, {count.total()} logs:", ", ".join(f"{count[kind]} {kind}" for kind in OUTCOMES))
    print(f"Median processor time: {np.median(seconds):.3f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
