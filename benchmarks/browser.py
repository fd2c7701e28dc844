"""Waits as a visitor meets them: in Chromium, against a real server. `launches` times only those."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

from playwright.sync_api import Page

from tests.serving import ROOT, browser, click_chart, nudge, server, settle, visit

from .timing import header, row

WINDOW = {"width": 1400, "height": 1000}
_PICTURE = """() => {
    const chart = document.querySelector('[data-testid=stVegaLiteChart] :is(canvas, svg.marks)');
    return chart?.toDataURL?.() ?? chart?.innerHTML;
}"""
# Only curves are blue, so the empty axes that show while compiling do not count.
_HAS_CURVES = """() => {
    const canvas = document.querySelector('[data-testid=stVegaLiteChart] canvas');
    if (!canvas?.width) return false;
    const column = canvas.getContext('2d').getImageData(canvas.width / 6, 0, 1, canvas.height).data;
    return column.some((red, i) => i % 4 === 0 && column[i + 2] > red + 100);
}"""


def until_redrawn(page: Page, action: Callable[[], object]) -> float:
    before = page.evaluate(_PICTURE)
    start = time.perf_counter()
    action()
    page.wait_for_function(f"before => ![before, undefined].includes(({_PICTURE})())", arg=before, polling=30)
    elapsed = time.perf_counter() - start
    settle(page)
    return elapsed


def until_finished(page: Page, action: Callable[[], object]) -> float:
    """Until Train's sentence changes, which it does only when every seed has finished."""
    sentence = "document.querySelector('[data-testid=stMain] [data-testid=stAlert]')?.innerText"
    before, start = page.evaluate(sentence), time.perf_counter()
    action()
    page.wait_for_function(f"before => ![before, undefined].includes({sentence})", arg=before, polling=30)
    elapsed = time.perf_counter() - start
    settle(page)
    return elapsed


def until_text(page: Page, words: str, action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    page.wait_for_function(
        "words => document.body.innerText.includes(words)", arg=words, polling=30, timeout=120_000
    )
    elapsed = time.perf_counter() - start
    settle(page)
    return elapsed


def launches(page: Page) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for name in ("Launch to first curves, compiling", "Launch to first curves, compiled"):
            start = time.perf_counter()
            with server(NUMBA_CACHE_DIR=cache) as (_, address):
                page.goto(address)
                page.wait_for_function(_HAS_CURVES, polling=100, timeout=120_000)
                row(name, f"{time.perf_counter() - start:.1f} s")
                page.goto("about:blank")


def interactions(page: Page, address: str) -> None:
    def report(name: str, times: list[float]) -> None:
        row(name, f"{statistics.median(times):.2f} s (worst of {len(times)}: {max(times):.2f} s)")

    visit(page, f"{address}/?learning_rate=0.0005&first_seed=5000")
    report(
        "Slider to new curves, 16 seeds",
        [until_redrawn(page, partial(nudge, page, "Policy learning rate")) for _ in range(5)],
    )
    for task in ("acrobot", "pendulum"):
        visit(page, f"{address}/?task={task}&first_seed=5000")
        slide = partial(nudge, page, "Policy learning rate", "ArrowLeft")
        report(f"Slider to finished curves, `{task}`", [until_finished(page, slide) for _ in range(3)])
    visit(page, f"{address}/your_agent")
    logs = sorted((ROOT / "tests/data/logs").glob("*_*.csv"))
    drop = page.locator("input[type=file]").last.set_input_files
    readable = [
        log for log in logs if log.stem in ("every_tenth", "newest_first", "sb3_progress", "three_seeds")
    ]
    waits = [until_text(page, f"Close {n} log", partial(drop, log)) for n, log in enumerate(readable, 1)]
    report("Upload to verdict", waits)
    visit(page, f"{address}/policy?first_seed=5000")
    back = partial(nudge, page, "Checkpoint", "ArrowLeft")
    report("Checkpoint change", [until_redrawn(page, back) for _ in range(5)])

    def replay_length() -> str:
        return "".join(page.locator(".step").all_inner_texts()).partition(" of ")[2].partition(":")[0]

    def click(across: float, down: float) -> float:
        before, start = replay_length(), time.perf_counter()
        click_chart(page, across, down)
        while replay_length() in ("", before):
            assert time.perf_counter() < start + 30, "no new replay appeared"
            page.wait_for_timeout(10)
        elapsed = time.perf_counter() - start
        settle(page)
        return elapsed

    cells = (0.55, 0.52), (0.9, 0.25), (0.58, 0.52), (0.85, 0.25), (0.52, 0.52)  # long and short by turns
    report("Cell click to replay", [click(*cell) for cell in cells])
    page.get_by_role("tab", name="Survival").click()
    settle(page)
    report("Survival map", [until_redrawn(page, back) for _ in range(5)])
    visit(page, f"{address}/gradients?first_seed=5000")
    report("Gradient study", [until_redrawn(page, partial(nudge, page, "Checkpoint")) for _ in range(5)])

    visit(page, f"{address}/compare?question=scaling&first_seed=5000")
    load = partial(page.goto, f"{address}/compare?first_seed=5000")
    row("Compare, 2 × 30 seeds, with page load", f"{until_text(page, 'Settings that differ', load):.1f} s")
    grid = f"{address}/sweep?axis=learning_rate=0.0003:0.1:6&axis=gamma=0.8:0.999:6&sweep_seeds=8"

    def sweep() -> None:
        page.goto(grid)
        start = page.get_by_role("button", name="Sweep").or_(page.get_by_test_id("stProgress")).first
        start.click()  # it waits for a click where it would take a while

    row("Sweep, 6 × 6 cells of 8 seeds, with page load", f"{until_text(page, 'fresh seeds', sweep):.1f} s")


def pages(page: Page, address: str) -> None:
    header("Page, loaded with new seeds", "Default size", "Ten times")
    received: list[int] = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))
    for number, (path, words, larger) in enumerate(
        (
            ("", "Keep or share", "seeds=160"),
            ("policy", "Policy (ONNX)", "seeds=160"),
            ("evaluate", "Evaluation (CSV)", "seeds=160"),
            ("compare", "Comparison (CSV)", "compare_seeds=300"),
            ("sweep", "Sweep (CSV)", "sweep_seeds=40"),
            ("gradients", "More episodes, less noise", "seeds=160"),
            ("your_agent", "Example: correct code", "preset=textbook"),
        )
    ):
        cells = []
        for query in ("", larger):
            received.clear()
            start = time.perf_counter()
            page.goto(f"{address}/{path}?first_seed={10_000 * (number + 1) + 5000 * bool(query)}&{query}")
            done, button = page.get_by_text(words), page.get_by_test_id("stBaseButton-primary")
            done.or_(button).first.wait_for(timeout=120_000)
            if button.count():
                button.click()
            done.first.wait_for(timeout=120_000)
            cells.append(f"{time.perf_counter() - start:.1f} s, {sum(received) / 1000:.0f} kB")
        row(f"`/{path}`", *cells)


if __name__ == "__main__":
    with browser() as chromium:
        header("What", "Wait")
        launches(chromium.new_page(viewport=WINDOW))
        if sys.argv[1:] != ["launches"]:
            with server() as (_, url):
                interactions(chromium.new_page(viewport=WINDOW), url)
                pages(chromium.new_page(viewport=WINDOW), url)
