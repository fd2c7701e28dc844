import io
import re
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect
from serving import CHROMIUM, ROOT, browser, click_chart, delay, nudge, server, settle, visit

import core

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def app():
    command = sys.executable, "tests/holding.py", "run", "app.py"
    with server(command, PYTHONPATH=str(ROOT)) as (process, address), browser() as chromium:
        yield process, address, chromium


@contextmanager
def visitor(app, **options):
    """A new visitor, whose browser must raise no error and ask nothing of any other host."""
    _, address, chromium = app
    page, faults = chromium.new_page(base_url=address, **options), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: request.url.startswith((address, "data:", "blob:")) or faults.append(request.url),
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def page(app):
    with visitor(app, viewport={"width": 1300, "height": 1100}) as page:
        yield page


@pytest.fixture
def phone(app):
    with visitor(app, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True) as page:
        yield page


def expect_slider(page, label, text):
    """While a slider is being replaced there are two. Given a list, Playwright waits for that to pass."""
    slider = page.get_by_test_id("stSlider").filter(has_text=label)
    expect(slider.get_by_test_id("stSliderThumbValue")).to_have_text([text])


def open_page(page, name):
    page.get_by_role("link", name=name).first.click()
    settle(page)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_test_id("stDownloadButton").get_by_role("button", name=label).click()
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
    page.get_by_role("button", name="Charts (SVG)").click()
    assert "learning_rate=0.005; 16 seeds" in download(page, "Each seed's learning curve").read_text("utf-8")
    page.keyboard.press("Escape")
    expect(page.locator(".troupe canvas")).to_have_count(6)

    open_page(page, "Policy")
    assert page.url.endswith("/policy?learning_rate=0.005")
    click_chart(page, 0.9, 0.25)
    expect(page.locator(".replay .step")).to_contain_text("pole fell")
    assert core.load_policy(download(page, "Policy (ONNX)")).reading == "probabilities"

    open_page(page, "Evaluate")
    expect(page.locator(".step")).not_to_contain_text("Step 0 ")
    page.get_by_label("Step of the episode").fill("7")
    expect(page.locator(".step")).to_contain_text("Step 7 of")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()

    open_page(page, "Sweep")
    click_chart(page, 0.97, 0.7)
    page.wait_for_url("**/sweep?learning_rate=0.1&gamma=0.7")

    for name, words in (
        ("Compare", "solves sooner"),
        ("Gradients", "Noise and bias"),
        ("Your agent", "Example: correct code"),
    ):
        open_page(page, name)
        expect(page.get_by_text(words).first).to_be_visible()


def test_the_sidebar_follows_presets_and_the_back_button(page):
    visit(page, "/?gamma=0.9")
    page.get_by_role("combobox", name="Preset").click()
    page.get_by_role("option", name="tuned").click()
    page.wait_for_url("**/?preset=tuned")
    settle(page)
    expect_slider(page, "Discount", "0.99")
    page.go_back()
    settle(page)
    expect_slider(page, "Discount", "0.9")


def test_back_and_forward_retrace_every_step_down_to_the_defaults(page):
    visit(page, "/")
    nudge(page, "Discount", "ArrowLeft")
    page.wait_for_url("**/?gamma=0.98")
    open_page(page, "Evaluate")
    page.get_by_role("tab", name="Robustness").click()
    page.wait_for_url("**/evaluate?gamma=0.98&tab=robustness")
    settle(page)
    steps = [("/evaluate?gamma=0.98", "0.98"), ("/?gamma=0.98", "0.98"), ("/", "0.99")]
    for go, (ending, gamma) in [
        *((page.go_back, s) for s in steps),
        *((page.go_forward, s) for s in steps[1::-1]),
    ]:
        go()
        settle(page)
        assert page.url.endswith(ending)
        expect_slider(page, "Discount", gamma)
    expect(page.get_by_role("tab", name="Replay")).to_have_attribute("aria-selected", "true")


def test_quick_actions_over_a_slow_connection_are_all_kept(page):
    delay(page, 150)
    visit(page, "/sweep?episodes=20")
    for down in (0.7, 0.1):
        click_chart(page, 0.97, down)
        page.wait_for_timeout(300)
    click_chart(page, 0.15, 0.3)
    expect(page).to_have_url(re.compile("learning_rate=0.0003&gamma=0.97"))
    settle(page)
    expect_slider(page, "Policy learning rate", "0.0003")

    nudge(page, "Discount", "ArrowLeft")
    expect(page).to_have_url(re.compile("gamma=0.95"))
    click_chart(page, 0.15, 0.3)  # the same cell again
    expect_slider(page, "Discount", "0.97")

    visit(page, "/compare?question=own&gamma=0.9")
    nudge(page, "Discount", "ArrowLeft")
    page.wait_for_timeout(300)
    page.get_by_role("button", name="Pin the sidebar").click()
    expect(page).to_have_url(re.compile(r"gamma=0.8&question=own&pin=default.gamma%3D0.8$"))
    expect_slider(page, "Discount", "0.8")


def test_a_tap_replays_a_cell_on_screen_every_time(phone):
    visit(phone, "/policy?seeds=2")
    for _ in range(2):
        click_chart(phone, 0.6, 0.5, by_touch=True)
        expect(phone.locator(".replay")).to_be_in_viewport(ratio=0.9)
        expect(phone.locator(".start")).to_contain_text(re.compile(r"pole angle \d"))
        phone.get_by_role("button", name="Pause").tap()
        settle(phone)


@pytest.mark.parametrize(
    "path", ["/compare?question=entropy&compare_seeds=8&compare_steps=5000", "/gradients?batch=4"]
)
def test_no_word_of_a_table_is_cut_on_a_phone(phone, path):
    visit(phone, path)
    cell = phone.get_by_role("cell", name="cannot tell").first
    assert cell.evaluate(
        "cell => cell.scrollWidth <= cell.clientWidth && cell.getBoundingClientRect().right <= 376"
    )


def test_a_chart_downloads_as_it_is_shown(page):
    visit(page, "/evaluate?seeds=2&tab=robustness&actions=greedy&change=force")
    page.get_by_role("button", name="Charts (SVG)").click()
    picture = download(page, "Score against the change").read_text("utf-8")
    assert all(words in picture for words in ("This policy, greedy", "Push force (N)", "default; seed"))
    assert "Scores with greedy actions" in download(page, "Scores with greedy").read_text("utf-8")


def test_a_reload_rejoins_a_long_job_and_keeps_it_once_it_is_stopped(page):
    visit(page, "/?episodes=600000")
    page.get_by_role("button", name="Train").click()
    expect(page.locator("canvas")).to_be_visible()
    page.reload()
    page.locator("canvas").hover()  # its toolbar must not cover the button
    page.get_by_role("button", name="Stop").last.click()
    for _ in range(2):
        expect(page.get_by_text("What is shown is partial")).to_be_visible()
        expect(page.get_by_text("0 seeds finished and 16 did not")).to_be_visible()
        page.reload()
    page.get_by_role("button", name="Continue").click()
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Continue")).to_be_visible()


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
    settle(page)
    assert name in page.get_by_test_id("stMain").inner_text().replace("\u2060", "")
    assert page.locator("a[href*=invalid], img[src*=invalid]").count() == 0

    other = app[2].new_page()
    visit(other, page.url)
    assert "Show my policy" not in other.inner_text("body")
    other.close()


def contrast(element):
    """Between its lightest and darkest pixels, as WCAG measures it."""
    rgb = np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB")) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    shades = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return shades.max() / shades.min()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_small_text_has_enough_contrast(app, scheme):
    with visitor(app, color_scheme=scheme, device_scale_factor=3, reduced_motion="reduce") as page:
        visit(page, "/?seeds=6")
        for kind in ("stCaptionContainer", "stMetricDelta"):
            assert contrast(page.get_by_test_id(kind).first) >= 4.5
        visit(page, "/mistakes?steps=2000")
        assert contrast(page.locator("svg.marks text").get_by_text("correct", exact=True)) >= 4.5
        visit(page, "/sweep?axis=episodes=60:200:8")
        labels = page.locator("svg.marks .role-mark text").filter(has_text=re.compile(r"\d")).all()
        assert len(labels) == 8 and min(map(contrast, labels)) >= 4.5


@pytest.mark.parametrize("path", ["/", "/policy", "/evaluate", "/compare", "/sweep", "/gradients"])
def test_a_phones_first_screen_has_the_answer_and_a_picture(phone, path):
    visit(phone, path)
    expect(phone.get_by_test_id("stAlert").first).to_be_in_viewport(ratio=0.99)
    expect(phone.get_by_test_id("stVegaLiteChart").first).to_be_in_viewport(ratio=0.5)


def test_mistakes_can_be_stopped_tapped_and_gone_back_from(phone):
    phone.goto("/mistakes?first_seed=700")
    expect(phone.locator("[data-testid=stVegaLiteChart] canvas")).to_be_visible(timeout=120_000)
    phone.get_by_role("button", name="Stop").tap()
    expect(phone.get_by_text(re.compile(r"Of \d+ mistakes? so far"))).to_be_visible()
    settle(phone)
    row = phone.locator("svg.marks text", has_text="Wrong sign")
    row.scroll_into_view_if_needed()
    box = row.bounding_box()
    phone.touchscreen.tap(box["x"] + box["width"] + 60, box["y"] + box["height"] / 2)
    expect(phone.get_by_text("Fatal on CartPole")).to_be_visible()
    assert "mistake=sign" in phone.url
    phone.reload()
    expect(phone.get_by_text("Fatal on CartPole")).to_be_visible()
    settle(phone)
    phone.get_by_role("link", name="Watch it train").tap()
    expect(phone.get_by_text("make a mistake on purpose: “Wrong sign”")).to_be_visible()
    settle(phone)
    phone.go_back()
    expect(phone.get_by_text("Fatal on CartPole")).to_be_visible()


def test_a_file_that_is_on_its_way_while_another_is_read_is_kept(page, data):
    delay(page, 600)
    visit(page, "/your_agent")
    zone, held = page.locator("input[type=file]").last, []
    with page.expect_response("**/upload_file/**"):
        zone.set_input_files(data / "logs" / "cap_200.txt")
    page.route("**/upload_file/**", lambda route: held.append(route))
    zone.set_input_files(data / "logs" / "collapsed.txt")
    expect(page.get_by_role("button", name="Close 1 log")).to_be_visible()
    settle(page)
    held[0].continue_()
    expect(page.get_by_role("button", name="Close 2 logs")).to_be_visible()
    expect(page.get_by_test_id("stMain").get_by_test_id("stFileUploader").filter(visible=True)).to_have_count(
        1
    )
