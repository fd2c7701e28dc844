from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import core

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def experiment():
    return core.train(seeds=range(4))


@pytest.fixture(scope="session")
def small_experiment():
    return core.train(core.Config(episodes=60, hidden=(7, 5)), seeds=[3, 9])


@pytest.fixture(scope="session")
def data():
    return Path(__file__).parent / "data"
