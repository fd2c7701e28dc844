import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import core
from core.experiments import cost

os.environ["POLELAB_WARM_UP"] = "0"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    """Whether a job waits for a click depends on the cores, so every machine estimates with two."""
    monkeypatch.setattr(cost, "CORES", 2)


@pytest.fixture(scope="session")
def experiment():
    return core.train(seeds=range(4))


@pytest.fixture(scope="session")
def small_experiment():
    return core.train(core.Config(episodes=60, hidden=(7, 5)), seeds=[3, 9])


@pytest.fixture(scope="session")
def data():
    return Path(__file__).parent / "data"
