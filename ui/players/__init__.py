"""Animated episodes. They play in the browser, so pausing and scrubbing cost the server nothing."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from core.experiments.evaluation import Episodes, evaluate
from core.experiments.policy import Policy
from core.tasks import TASKS
from core.tasks.task import Task

TROUPE = 6
SLOWEST_STEP = 0.06  # seconds on screen; Acrobot's own steps would make an episode last minutes


@cache
def _source(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


def _show(name: str, task: Task, **data: Any) -> None:
    scene = {
        "view": task.drawing.view,
        "marks": dict(task.drawing.marks),
        "seconds": min(task.time_step, SLOWEST_STEP),
    }
    # Registered here, not on import, because each Streamlit runtime has a registry of its own.
    player = st.components.v2.component(
        name,
        html=_source(f"{name}.html"),
        css=_source("player.css"),
        js=_source("draw.js") + _source(f"{name}.js"),
    )
    player(key=name, data={"scene": scene, **data})


def _frames(episodes: Episodes, index: int) -> list[Any]:
    states = np.vstack([episodes.trail(index)["state"], episodes.final_states[index]])
    return TASKS[episodes.task].drawing.joints(states).round(3).tolist()


def replay(episodes: Episodes, index: int, *, click: int = 0) -> None:
    """Each new `click` starts it again and brings it into view."""
    task, trail = TASKS[episodes.task], episodes.trail(index)
    actions, most = task.actions, max(task.actions.values)
    if actions.is_continuous:
        amounts = trail["action"].astype(float).clip(actions.values[0], most)
        words = [f"{actions.lower_label} {amount:+.2f}" for amount in amounts]
        odds = [f"Drawn around {mean:+.2f}, with σ {sigma:.2f}" for mean, sigma in trail["pi"]]
    else:
        amounts, words = (
            np.take(actions.values, trail["action"]),
            [actions.names[a].lower() for a in trail["action"]],
        )
        odds = [
            " · ".join(f"{name} {p:.0%}" for name, p in zip(actions.names, pi, strict=True))
            for pi in trail["pi"]
        ]
    start = zip(task.state, trail["state"][0], strict=True)
    _show(
        "replay",
        task,
        frames=_frames(episodes, index),
        efforts=(amounts / most).round(2).tolist(),
        actions=words,
        odds=odds,
        start="Start: " + ", ".join(variable.text(value, "z.2f") for variable, value in start),
        ending=f"{task.endings[episodes.endings[index]].lower()}, scoring {episodes.returns[index]:,.0f}",
        click=click,
    )


def troupe(policies: Mapping[int, Policy]) -> None:
    """These seeds' policies, each playing the first evaluation episode."""
    played = {seed: evaluate(policy, 1, record=True) for seed, policy in policies.items()}
    agents = [
        {"name": f"Seed {seed}", "result": f"Seed {seed}: {episode.mean:,.0f}", "frames": _frames(episode, 0)}
        for seed, episode in played.items()
    ]
    _show("troupe", TASKS[next(iter(played.values())).task], agents=agents, loops=True)
