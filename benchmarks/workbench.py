"""An estimator in NumPy against the built-in one, and the waits on the Mistakes page."""

from functools import partial

import core
from tests.serving import browser, server, visit

from .browser import WINDOW, until_text
from .timing import header, row, warm_seconds


def estimators() -> None:
    header("Preset", "Steps to a batch", "Share of the built-in speed on one core", "On all cores")
    for name in ("default", "actor-critic", "tuned", "ppo", "acrobot", "pendulum"):
        config = core.PRESETS[name]
        train = partial(core.train, config, range(9000, 9004))
        own = warm_seconds(partial(train, advantage=lambda batch: 1.0 * batch.advantages))  # the same runs
        shares = (f"{warm_seconds(partial(train, **options)) / own:.2f}" for options in ({"threads": 1}, {}))
        row(f"`{name}`", "an episode" if config.algorithm == "reinforce" else config.batch_size, *shares)


def page() -> None:
    header("Mistakes, with page load", "One mistake", "Overview", "Its seeds")
    with browser() as chromium, server(POLELAB_WARM_UP="0") as (_, address):
        tab = chromium.new_page(viewport=WINDOW)
        for preset in ("default", "actor-critic", "ppo", "acrobot", "pendulum"):
            link = f"{address}/mistakes?preset={preset}"
            visit(tab, f"{link}&mistake=sign&steps=1000")  # which compiles

            def load(query: str, link: str = link) -> None:
                tab.goto(f"{link}&{query}")
                button = tab.get_by_test_id("stBaseButton-primary")
                button.or_(tab.get_by_test_id("stProgress")).or_(
                    tab.get_by_test_id("stAlert")
                ).first.wait_for()
                if button.count():
                    button.click()

            one = until_text(tab, "Each side has", partial(load, "mistake=no-log&first_seed=5000"))
            every = until_text(tab, "Each row has", partial(load, "first_seed=6000"))
            row(
                f"`{preset}`",
                f"{one:.1f} s",
                f"{every:.1f} s",
                tab.get_by_text("Each row has").inner_text().split()[3],
            )


if __name__ == "__main__":
    estimators()
    page()
