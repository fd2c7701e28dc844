"""A class on one server, on loopback.

    python -m benchmarks.classroom [SECONDS [VISITORS]]

Each visitor takes a task and seeds of their own, trains, does one of `EXERCISES`, and comes back as someone
new. One more runs a large sweep. It fails on any error or refusal.
"""

import asyncio
import random
import statistics
import sys
import tarfile
import time
from collections import defaultdict
from collections.abc import Awaitable
from itertools import count

import psutil
import streamlit as st

import core
from core.analysis.statistics import median
from core.settings.notation import with_changes
from tests.serving import ROOT, server
from ui import warmup
from ui.waiting import GRACE_SECONDS

from .timing import header, row
from .visitor import Visitor, visit

RATES = ("0.0005", "0.002", "0.005", "0.01")
THINKING_SECONDS = (2, 14)
KEPT_SECONDS = st.get_option("server.disconnectedSessionTTL")
WAITS: dict[str, list[float]] = defaultdict(list)
SHOWN: list[tuple[core.Config, int, str]] = []  # settings, the first seed, and the median steps to solve

with tarfile.open(ROOT / "tests/data/traces.tar.xz") as archive:
    TRACES = [archive.extractfile(entry).read() for entry in archive]


async def timed[Result](what: str, work: Awaitable[Result]) -> Result:
    start = time.monotonic()
    result = await work
    WAITS[what].append(time.monotonic() - start)
    return result


async def reopen_an_experiment(visitor: Visitor, task: str, rng: random.Random) -> None:
    saved = await timed("Download", visitor.download("Experiment"))
    await timed("Upload an experiment", visitor.upload("mine.safetensors", saved))
    assert visitor.is_told("Opened from")


async def judge_a_log(visitor: Visitor, task: str, rng: random.Random) -> None:
    curves = await timed("Download", visitor.download("Curves"))
    await timed("Open another page", visitor.open("your_agent", f"task={task}"))
    await timed("Upload a log", visitor.upload("curves.csv", curves))
    assert visitor.is_told("Of 16 runs")


async def evaluate_a_policy(visitor: Visitor, task: str, rng: random.Random) -> None:
    link = visitor.query
    await timed("Open another page", visitor.open("policy", link))
    model = await timed("Download", visitor.download("Policy (ONNX)"))
    await timed("Open another page", visitor.open("your_agent", f"task={task}&tab=your-policy"))
    await timed("Upload a policy", visitor.upload("mine.onnx", model))
    await timed("Open another page", visitor.open("evaluate", link))
    assert visitor.find("checkbox", "Show my policy") and visitor.is_told("Greedy actions")


async def check_a_trace(visitor: Visitor, task: str, rng: random.Random) -> None:
    await timed("Open another page", visitor.open("your_agent", f"task={task}&tab=your-code"))
    await timed("Upload a trace", visitor.upload("mine.trace", rng.choice(TRACES)))
    assert visitor.is_told("agent") and not visitor.is_told("worked example")


async def see_a_mistake(visitor: Visitor, task: str, rng: random.Random) -> None:
    await timed("Open a mistake", visitor.open("mistakes", f"task={task}&mistake=sign"))
    assert visitor.is_told("Each side has")


EXERCISES = (reopen_an_experiment, judge_a_log, evaluate_a_policy, check_a_trace, see_a_mistake)


async def student(url: str, number: int, until: float) -> None:
    rng = random.Random(number)

    async def has_thought() -> bool:
        await asyncio.sleep(min(rng.uniform(*THINKING_SECONDS), until - time.monotonic()))
        return time.monotonic() < until

    for turn in count(number):
        task, first, rate = list(core.TASKS)[turn % len(core.TASKS)], rng.randrange(10**8), rng.choice(RATES)
        if not await has_thought():
            return
        async with visit(url) as visitor:
            await timed(f"Train {task}", visitor.open("", f"task={task}&first_seed={first}"))
            config = with_changes(None, {"task": task})
            if task == "cartpole" and await has_thought():
                await timed("Move a slider", visitor.slide("Policy learning rate", rate))
                config = config.replace(learning_rate=rate)
            SHOWN.append((config, first, visitor.find("metric")[1].body))
            if await has_thought():
                await EXERCISES[turn % len(EXERCISES)](visitor, task, rng)
                await has_thought()


async def sweeper(url: str, until: float) -> None:
    async with visit(url) as visitor:
        await visitor.open("sweep", "sweep_seeds=800")
        await visitor.click("Sweep")
        await visitor.follow(until)
        if visitor.find("progress"):
            await visitor.click("Stop", visitor.polled)


async def one_stops_a_shared_job(url: str) -> None:
    async with visit(url) as quitter, visit(url) as stayer:
        await quitter.open("", "episodes=20000")
        await quitter.click("Train")
        stayer.query = quitter.query
        await stayer.run()
        assert stayer.find("progress"), "the second visitor should have joined the running job"
        await quitter.click("Stop", quitter.polled)
        assert quitter.is_told("partial")
        await stayer.follow()
        assert stayer.find("metric") and not stayer.is_told("partial")


async def lesson(url: str, process: psutil.Process, seconds: int = 120, visitors: int = 30) -> None:
    def megabytes() -> int:
        return process.memory_info().rss // 10**6

    await one_stops_a_shared_job(url)
    before, until, samples = megabytes(), time.monotonic() + seconds, []
    work = asyncio.gather(sweeper(url, until), *(student(url, number, until) for number in range(visitors)))
    while not (await asyncio.wait([work], timeout=1))[0]:
        samples.append(megabytes())
    work.result()
    left, pauses = time.monotonic(), (int(GRACE_SECONDS) + 5, KEPT_SECONDS + 5)
    await asyncio.sleep(pauses[0])
    soon = megabytes()
    for config, first, shown in SHOWN[:: len(SHOWN) // 12 + 1]:
        own = core.train(config, range(first, first + 16))
        assert shown == median(own.steps_to_solve).parts()[0], "a visitor saw a result that is not theirs"
    await asyncio.sleep(left + pauses[1] - time.monotonic())

    header("Action", "Times", "Median wait", "Worst wait")
    for what, waits in sorted(WAITS.items()):
        row(what, len(waits), f"{statistics.median(waits):.1f} s", f"{max(waits):.1f} s")
    fifths = (max(samples[len(samples) * part // 5 : len(samples) * (part + 1) // 5]) for part in range(5))
    header("Memory before", "Most in each fifth of the lesson", *(f"{pause} s after it" for pause in pauses))
    row(f"{before} MB", f"{', '.join(map(str, fifths))} MB", f"{soon} MB", f"{megabytes()} MB")
    print(f"\nNo errors or refusals. CPU use once everyone has left: {process.cpu_percent(2):.0f}%.")


if __name__ == "__main__":
    for need in warmup.likeliest_first("cartpole"):
        warmup.prepare(*need)
    with server() as (running, address):
        asyncio.run(lesson(address, psutil.Process(running.pid), *map(int, sys.argv[1:])))
