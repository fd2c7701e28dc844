"""A real server on loopback and a real browser, for the browser tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_IS_IDLE = """() => document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
    && document.querySelector('h1')
    && !document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton]')"""


@contextmanager
def server(command=(sys.executable, "-m", "core", "app"), cwd=ROOT, **environment):
    """Yields the process and its address. Afterwards it checks that no traceback was logged."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--server.port", str(port), "--server.headless", "true"]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*command, *flags], cwd=cwd, env=os.environ | environment, stdout=log, stderr=log
        )
        try:
            for _ in range(1200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or process.poll() is not None:
                        break
                time.sleep(0.05)
            yield process, f"http://localhost:{port}"
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            output = log.read()
            assert "Traceback" not in output, output


@contextmanager
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM)
        yield chromium
        chromium.close()


def settle(page):
    """Wait until the page has been idle for a moment."""
    for _ in range(3):
        page.wait_for_timeout(150)
        page.wait_for_function(_IS_IDLE, timeout=180_000)


def visit(page, address):
    page.goto(address)
    settle(page)


def nudge(page, label, key="ArrowRight"):
    page.get_by_role("slider", name=label).first.press(key)


def click_chart(page, across, down, by_touch=False):
    """Click in the page's first chart that takes clicks, at shares of its width and height."""
    chart = page.locator("[data-testid=stVegaLiteChart] svg.marks").first
    box = chart.bounding_box()
    (chart.tap if by_touch else chart.click)(position={"x": across * box["width"], "y": down * box["height"]})


def delay(page, milliseconds):
    """Hold back every message between the page and its server, in order, as a slow connection would."""
    page.add_init_script(f"""
        const later = (act) => setTimeout(act, {milliseconds});
        window.WebSocket = class extends WebSocket {{
            send(data) {{ const copy = data.slice(); later(() => super.send(copy)); }}
            addEventListener(kind, listener, ...rest) {{
                const held = kind === "message" ? (event) => later(() => listener(event)) : listener;
                super.addEventListener(kind, held, ...rest);
            }}
        }};""")
