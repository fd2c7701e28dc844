"""Pendulum: swing a rod upright and hold it there, with a motor too weak to lift it directly.

State        angle from upright (rad, anticlockwise), angular velocity (rad/s)
Observation  the angle's cosine and sine, then the velocity
Action       a torque, which is held to ±2 N m, for 0.05 s
Reward       −(angle² + 0.1 velocity² + 0.001 torque²), from the state before the step

This is Gymnasium's Pendulum-v1. It never terminates.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..compute.portable import portable
from ..compute.scalars import clip, cos, sin, wrap
from .task import (
    CUT_OFF,
    DEGREES,
    RUNNING,
    Actions,
    Controller,
    Drawing,
    Numbers,
    Observed,
    State,
    States,
    Task,
    Variable,
)
from .value_iteration import Solution

TIME_STEP = 0.05
MAX_SPEED = 8.0
MAX_TORQUE = 2.0


class PendulumPhysics(NamedTuple):
    gravity: float = 10.0
    mass: float = 1.0
    length: float = 1.0


@portable
def step(physics: PendulumPhysics, state: State, action: float) -> tuple[State, float, int]:
    """One semi-implicit Euler step: the angle advances with the new velocity."""
    angle, spin = state
    gravity, mass, length = physics
    torque = clip(action, MAX_TORQUE)
    reward = -(wrap(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2)
    acceleration = 1.5 * gravity / length * sin(angle) + 3 / (mass * length**2) * torque
    spin = clip(spin + TIME_STEP * acceleration, MAX_SPEED)
    return (wrap(angle + TIME_STEP * spin), spin), reward, RUNNING


@portable
def observe(physics: PendulumPhysics, state: State) -> State:
    angle, spin = state
    return cos(angle), sin(angle), spin


def state_of(observations: Numbers) -> State:
    cosine, sine, spin = observations.T
    return np.arctan2(sine, cosine), spin


def joints(states: States) -> Numbers:
    tip = PendulumPhysics().length * np.column_stack([-np.sin(states[:, 0]), np.cos(states[:, 0])])
    return np.stack([0 * tip, tip], axis=1)


@lru_cache(maxsize=8)
def optimum(gamma: float) -> Solution:
    return Solution(TASK, step, state_of, gamma)


TASK: Task = Task(
    name="pendulum",
    title="Pendulum",
    env_id="Pendulum-v1",
    summary="Swing a rod upright and hold it there, with a motor too weak to lift it directly.",
    score_label="Return",
    physics=PendulumPhysics(),
    positive=("mass", "length"),
    observer=observe,
    state=(
        Variable("Angle from upright", "°", math.pi, math.pi, DEGREES),
        Variable("Angular velocity", "°/s", MAX_SPEED, 1.0, DEGREES),
    ),
    observation=(
        Observed("cos(angle)", 1.0),
        Observed("sin(angle)", 1.0),
        Observed("Angular velocity (rad/s)", 0.25),
    ),
    actions=Actions("Torque (N m)", (-MAX_TORQUE, MAX_TORQUE)),
    time_step=TIME_STEP,
    cap=200,
    shortest_episode=10_000,
    endings={CUT_OFF: "Cut off"},
    threshold=None,
    solved=-200,
    random_mean=-1230,
    random_spread=290,
    best_return=-128.9,
    return_range=(-3255, 0),
    plane=(0, 1),
    drawing=Drawing(joints, (-1.2, 1.2, -1.2, 1.2), {}),
    controller=Controller("Value iteration", lambda observations: optimum(1.0).action(observations)),
    optimum=optimum,
    defaults={"gamma": 0.95, "value_scale": 100},
    step_seconds=90e-9,
)
