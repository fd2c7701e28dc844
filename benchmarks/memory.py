"""The server's real memory after the things that fill it: uploads and downloads."""

import time

import psutil
from playwright.sync_api import Browser, Page

from tests.serving import browser, server, settle, visit
from ui.exports import FETCH_SECONDS

from .timing import header, row


def trained(chromium: Browser, address: str) -> Page:
    page = chromium.new_page(reduced_motion="reduce")
    visit(page, address)
    if (start := page.get_by_test_id("stBaseButton-primary")).count():
        start.click()
    page.get_by_text("Keep or share").wait_for(timeout=600_000)
    return page


def large_log(number: int) -> dict[str, object]:
    lines = (f"{episode},{9 + (episode + number) % 490},{'x' * 80}\n" for episode in range(99_000))
    return {
        "name": f"{number}.csv",
        "mimeType": "",
        "buffer": ("episode,length,note\n" + "".join(lines)).encode(),
    }


def main(chromium: Browser, address: str, process: psutil.Process) -> None:
    def report(what: str) -> None:
        row(what, f"{process.memory_info().rss / 1e6:.0f} MB")

    header("After", "Memory")
    page = trained(chromium, address)
    report("The first page")

    visit(page, f"{address}/your_agent")
    for number in range(10):
        page.locator("input[type=file]").last.set_input_files(large_log(number))
        page.get_by_text(f"Close {number + 1} log").wait_for(timeout=120_000)
        settle(page)
    report("Ten 9 MB logs")
    page.get_by_role("button", name="Close 10 logs").click()
    settle(page)
    report("Closing them")

    for number in range(3):
        settings = f"episodes=600000&max_steps=2&episodes_per_update=256&first_seed={100 * number}"
        page = trained(chromium, f"{address}/?{settings}")
        page.get_by_text("Keep or share").click()
        with page.expect_download(timeout=600_000) as download:
            page.get_by_role("button", name="Curves (CSV").click()
        size = download.value.path().stat().st_size
        report(f"Downloading 9.6 million episodes as {size / 1e6:.0f} MB")
        page.close()
    time.sleep(FETCH_SECONDS + 5)
    report("Everyone has left")


if __name__ == "__main__":
    with browser() as running, server() as (started, url):
        main(running, url, psutil.Process(started.pid))
