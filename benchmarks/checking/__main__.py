"""Check other people's programs, as published and with planted faults, and count the outcomes.

    python -m benchmarks.checking seen|unseen --python PYTHON --clones FOLDER... [--traces FOLDER]

Clone each repository that the manifest names into one of those folders, as `owner+name` or `name`.
Read a program before you run it. With --traces, a trace that is there already is not recorded again.
"""

import argparse
import os
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import core
from core.checking.running import record

from .cases import Case, cases, lay_out


def cpu_seconds() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def checked(case: Case, given: argparse.Namespace, seconds: list[float]) -> core.Check:
    saved = given.traces and given.traces / f"{case.name}.trace"
    if saved and saved.exists():
        return core.check(saved)
    with TemporaryDirectory() as folder:
        script = lay_out(case, given.clones, given.python, Path(folder, "program"))
        started = cpu_seconds()
        trace = record(script, case.entry.get("arguments", ()), given.python)
    if saved:
        saved.write_bytes(trace)
    result = core.check(trace)
    seconds.append(cpu_seconds() - started)
    return result


def recovered(case: Case, result: core.Check) -> dict[str, bool | None]:
    """Whether γ and λ are right to three decimals, or None where the report does not state them."""
    wanted = {"gamma": case.entry["gamma"], "gae_lambda": case.entry.get("lambda")}
    return {
        name: abs(result.method[name] - value) < 5e-4 if name in result.method else None
        for name, value in wanted.items()
        if value is not None
    }


def outcomes(case: Case, result: core.Check) -> dict[str, bool]:
    """What this case counts towards, and whether it was so."""
    named = [fault.id for fault in result.faults]
    if case.is_planted:
        is_first = bool(named) and named[0] in case.faults
        stated = [is_right for is_right in recovered(case, result).values() if is_right is not None]
        counts = {
            "planted: named first": is_first,
            "planted: γ or λ stated wrongly": not all(stated),
            "planted: called correct": result.verdict == "correct",
            "planted: another fault named too": bool(set(named) - set(case.faults)),
            **{f"  {id}": is_first for id in case.faults},
        }
        if "broadcast" in case.faults and "lambda" in case.entry:
            counts["broadcast beside a critic: advantages recovered"] = result.method.get("baseline", False)
        return counts
    if case.faults:
        return {
            "faulty as published: a fault of its own named first": bool(named) and named[0] in case.faults,
            "faulty as published: called correct": result.verdict == "correct",
        }
    return {
        "correct: called faulty": result.verdict == "faulty",
        "correct: left unexplained": result.verdict == "unexplained",
        "correct: γ and λ to three decimals": all(recovered(case, result).values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", choices=("seen", "unseen"))
    parser.add_argument("--python", required=True)
    parser.add_argument("--clones", type=Path, nargs="+", required=True)
    parser.add_argument("--traces", type=Path)
    given, seconds = parser.parse_args(), []
    hits, totals = Counter(), Counter()
    for case in cases(given.manifest):
        try:
            result = checked(case, given, seconds)
        except core.Refusal as refusal:
            result = core.Check(case.name, unconfirmed=[str(refusal).splitlines()[-1]])
        print(
            case.name,
            result.verdict,
            *(fault.id for fault in result.faults),
            result.unconfirmed[:1],
            flush=True,
        )
        for name, is_so in outcomes(case, result).items():
            hits[name] += is_so
            totals[name] += 1
    for name in sorted(totals):
        print(f"{name}: {hits[name]} of {totals[name]}")
    if seconds:
        print(f"Processor seconds to a report: median {np.median(seconds):.1f}, most {max(seconds):.1f}")


main()
