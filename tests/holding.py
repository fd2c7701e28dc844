"""Runs that never finish, so that a test of Stop does not race the machine that it runs on.

As a program, this is `streamlit` with the runs of the browser's Stop tests held.
"""

import time

from core import Config
from core.analysis.judging import reference
from core.analysis.mistakes import plan_overview
from core.experiments import training


def hold(is_held, patch=setattr):
    """Each run for which `is_held(config, seed)` takes its first turn, and then marks time."""
    train_seed = training.train_seed

    def held(config, seed, *more):
        for run, share in train_seed(config, seed, *more):
            while is_held(config, seed):
                time.sleep(0.01)
                yield run, min(share, 0.5)
            yield run, share

    for module in (training, reference):
        patch(module, "train_seed", held)


if __name__ == "__main__":
    from streamlit.web.cli import main

    *_, last_mistake = plan_overview(Config(), 0)
    hold(lambda config, seed: config.episodes == 600_000 or (seed >= 700 and config.mistake == last_mistake))
    main()
