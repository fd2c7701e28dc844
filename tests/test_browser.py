import psutil
import pytest
from playwright.sync_api import expect
from serving import CHROMIUM, browser, click_chart, nudge, server, settle, visit

import core

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def app():
    with server() as (process, address), browser() as chromium:
        yield process, address, chromium


@pytest.fixture
def page(app):
    """A new visitor, whose browser must raise no error and ask nothing of any other host."""
    _, address, chromium = app
    page, faults = chromium.new_page(base_url=address, viewport={"width": 1300, "height": 1100}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: request.url.startswith((address, "data:", "blob:")) or faults.append(request.url),
    )
    yield page
    page.close()
    assert faults == []


def open_page(page, name):
    page.get_by_role("link", name=name).first.click()
    settle(page)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.path()


def test_the_server_listens_on_loopback_only(app):
    listening = {
        each.laddr.ip for each in psutil.Process(app[0].pid).net_connections() if each.status == "LISTEN"
    }
    assert listening and listening <= {"127.0.0.1", "::1"}


def test_one_pass_through_the_app(page):
    visit(page, "/")
    steps, curves = page.get_by_test_id("stMetricValue").nth(1), page.locator("canvas").first
    before, picture = steps.inner_text(), curves.evaluate("canvas => canvas.toDataURL()")
    nudge(page, "Policy learning rate")
    expect(steps).not_to_have_text(before)
    settle(page)
    assert curves.evaluate("canvas => canvas.toDataURL()") != picture
    assert page.url.endswith("?learning_rate=0.005")
    after = steps.inner_text()
    page.reload()
    expect(steps).to_have_text(after)

    page.get_by_text("Keep or share this result").click()
    assert core.load(download(page, "Experiment")).config.learning_rate == 0.005
    assert download(page, "Curves (CSV)").read_text().startswith("seed,episode,steps,length\n0,1,")
    assert "<svg" in download(page, "Chart (SVG)").read_text()

    open_page(page, "Policy")
    assert page.url.endswith("/policy?learning_rate=0.005")
    click_chart(page, 0.9, 0.25)
    expect(page.locator(".step")).to_contain_text("pole fell")
    assert core.load_policy(download(page, "Policy (ONNX)")).reading == "probabilities"

    open_page(page, "Evaluate")
    expect(page.locator(".step")).not_to_contain_text("Step 0 ")
    page.get_by_label("Step of the episode").fill("7")
    expect(page.locator(".step")).to_contain_text("Step 7 of")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()

    open_page(page, "Sweep")
    click_chart(page, 0.97, 0.7)
    page.wait_for_url("**/sweep?learning_rate=0.1&gamma=0.7&*")

    for name, words in (
        ("Compare", "solves sooner"),
        ("Gradients", "Noise and bias"),
        ("Your agent", "correct runs."),
    ):
        open_page(page, name)
        expect(page.get_by_text(words).first).to_be_visible()


def test_the_sidebar_follows_presets_and_the_back_button(page):
    visit(page, "/?gamma=0.9")
    gamma = page.get_by_test_id("stSlider").filter(has_text="Discount").get_by_test_id("stSliderThumbValue")
    page.get_by_role("combobox", name="Preset").click()
    page.get_by_role("option", name="tuned").click()
    page.wait_for_url("**/?preset=tuned")
    expect(gamma).to_have_text("0.99")
    page.go_back()
    expect(gamma).to_have_text("0.9")


def test_a_reload_rejoins_a_long_job_and_stop_keeps_it(page):
    visit(page, "/?episodes=600000")
    page.get_by_role("button", name="Train").click()
    expect(page.locator("canvas")).to_be_visible()
    page.reload()
    page.locator("canvas").hover()  # its toolbar must not cover the button
    page.get_by_role("button", name="Stop").last.click()
    expect(page.get_by_text("What is shown is partial")).to_be_visible()
    expect(page.get_by_text("Seeds that solved it")).to_be_visible()


def test_an_upload_stays_text_and_private(page, app, data):
    name = "![x](http:x.invalid) **b** www.x.invalid :smile: $x$.onnx"
    visit(page, "/your_agent")
    page.get_by_role("tab", name="Your policy").click()
    settle(page)
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "", "buffer": (data / "sb3_ppo.onnx").read_bytes()}
    )
    page.get_by_role("link", name="Scores, replays and robustness").click()
    expect(page.get_by_text("Greedy actions: mean 3")).to_be_visible()
    assert name in page.get_by_test_id("stMain").inner_text().replace("\u2060", "")
    assert page.locator("a[href*=invalid], img[src*=invalid]").count() == 0

    other = app[2].new_page()
    visit(other, page.url)
    assert "my policy" not in other.inner_text("body")
    other.close()
