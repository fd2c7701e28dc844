"""The wait on first using each algorithm, task and page, a minute after a launch with an empty cache."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from core.settings.config import SETTINGS
from tests.serving import server

from .timing import header, row
from .visitor import Visitor, visit

OPEN_SECONDS = 60
USES = [
    *((page, "") for page in ("policy", "evaluate", "gradients", "your_agent")),
    *(("", f"algorithm={name}") for name in ("actor-critic", "ppo")),
    *((page, f"task={task}") for task in ("acrobot", "pendulum") for page in ("", "policy")),
    ("", "task=pendulum&algorithm=reinforce"),
    *(("mistakes", f"task={task}&mistake=sign") for task in ("cartpole", "pendulum")),
]


async def wait_for(visitor: Visitor, page: str, query: str, first_seed: int) -> float:
    start, seeds = time.monotonic(), f"first_seed={first_seed}" * (page != "your_agent")
    await visitor.open(page, "&".join(filter(None, (query, seeds))))
    return time.monotonic() - start


async def slider_wait(visitor: Visitor, first_seed: int) -> float:
    await visitor.open("", f"first_seed={first_seed}")
    waits = []
    for rate in [stop for stop in SETTINGS["learning_rate"].stops if 0.003 < stop <= 0.05]:
        start = time.monotonic()
        await visitor.slide("Policy learning rate", str(rate))
        waits.append(time.monotonic() - start)
    return statistics.median(waits)


async def main(url: str, cache: Path, launch: float) -> None:
    async with visit(url) as visitor:
        await visitor.open("", "")
        first_curves = time.time() - launch
        await asyncio.sleep(5)
        meanwhile = await slider_wait(visitor, 100)
        await asyncio.sleep(launch + OPEN_SECONDS - time.time())
        header("Page and link", "First use", "Again, on other seeds")
        firsts = [await wait_for(visitor, *use, 200) for use in USES]
        for use, first in zip(USES, firsts, strict=True):
            row("/{}?{}".format(*use), f"{first:.1f} s", f"{await wait_for(visitor, *use, 300):.1f} s")
        afterwards = await slider_wait(visitor, 100 + 16)
    print(f"\nFirst curves after {first_curves:.0f} s.")
    print(f"A slider takes {meanwhile:.2f} s while the rest compiles, and {afterwards:.2f} s at the end.")
    ready = sorted((file.stat().st_mtime - launch, file.stem) for file in cache.glob("*/*.ready"))
    print("Ready at:", ", ".join(f"{name.partition('@')[0]} {at:.0f} s" for at, name in ready))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        started = time.time()
        with server(NUMBA_CACHE_DIR=folder) as (_, address):
            asyncio.run(main(address, Path(folder), started))
