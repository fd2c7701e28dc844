"""Acrobot: swing a hanging chain of two links above a line, with a motor only at the elbow.

State        shoulder angle from straight down, elbow angle (rad), and their velocities (rad/s)
Observation  the cosine and sine of each angle, then the two velocities
Actions      0, 1 and 2 apply −1, 0 and +1 N m at the elbow, for 0.2 s
Goal         the tip is more than 1 m above the shoulder
Reward       −1 for each step, but 0 for the step that reaches the goal

This is Gymnasium's Acrobot-v1, with the equations of Sutton and Barto (1998, section 11.3).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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

TIME_STEP = 0.2
LENGTH, CENTRE = 1.0, 0.5  # of each link, and from its joint to its centre of mass
GOAL_HEIGHT = 1.0
SHOULDER_SPEED, ELBOW_SPEED = 4 * math.pi, 9 * math.pi  # the most that each may reach
REACHED = 1


class AcrobotPhysics(NamedTuple):
    gravity: float = 9.8
    upper_mass: float = 1.0
    lower_mass: float = 1.0
    inertia: float = 1.0  # of each link, about its centre
    torque: float = 1.0


@portable
def rates(physics: AcrobotPhysics, state: State, torque: float) -> State:
    """How fast the state changes, from M(angles) × accelerations = torques."""
    shoulder, elbow, shoulder_spin, elbow_spin = state
    gravity, upper, lower, inertia, _ = physics
    coupling = lower * LENGTH * CENTRE
    m22 = lower * CENTRE**2 + inertia
    m12 = m22 + coupling * cos(elbow)
    m11 = upper * CENTRE**2 + inertia + lower * LENGTH**2 + 2 * m12 - m22

    lower_weight = lower * CENTRE * gravity * sin(shoulder + elbow)
    weight = (upper * CENTRE + lower * LENGTH) * gravity * sin(shoulder) + lower_weight
    whirl = coupling * sin(elbow)
    at_shoulder = whirl * elbow_spin * (elbow_spin + 2 * shoulder_spin) - weight
    at_elbow = torque - whirl * shoulder_spin**2 - lower_weight

    determinant = m11 * m22 - m12**2
    return (
        shoulder_spin,
        elbow_spin,
        (m22 * at_shoulder - m12 * at_elbow) / determinant,
        (m11 * at_elbow - m12 * at_shoulder) / determinant,
    )


@portable
def ahead(state: State, rate: State, time: float) -> State:
    a, b, c, d = state
    return a + time * rate[0], b + time * rate[1], c + time * rate[2], d + time * rate[3]


@portable
def step(physics: AcrobotPhysics, state: State, action: int) -> tuple[State, float, int]:
    """One step of the classical Runge-Kutta method."""
    torque = physics.torque * (action - 1)
    rate, end = (0.0, 0.0, 0.0, 0.0), state
    for lead, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        rate = rates(physics, ahead(state, rate, lead * TIME_STEP), torque)  # type: ignore[assignment]
        end = ahead(end, rate, weight * TIME_STEP)

    shoulder, elbow = wrap(end[0]), wrap(end[1])
    state = shoulder, elbow, clip(end[2], SHOULDER_SPEED), clip(end[3], ELBOW_SPEED)
    if -LENGTH * (cos(shoulder) + cos(shoulder + elbow)) > GOAL_HEIGHT:
        return state, 0.0, REACHED
    return state, -1.0, RUNNING


@portable
def observe(physics: AcrobotPhysics, state: State) -> State:
    shoulder, elbow, shoulder_spin, elbow_spin = state
    return cos(shoulder), sin(shoulder), cos(elbow), sin(elbow), shoulder_spin, elbow_spin


def joints(states: States) -> Numbers:
    angles = states[:, :2].cumsum(axis=1)
    ends = LENGTH * np.stack([np.sin(angles), -np.cos(angles)], axis=2).cumsum(axis=1)
    return np.pad(ends, ((0, 0), (1, 0), (0, 0)))


def pump(observations: Numbers) -> NDArray[np.int64]:
    """Push the elbow the way that it is already turning, so that the motor only ever adds energy."""
    return np.where(observations[:, -1] > 0, 2, 0)


TASK = Task(
    name="acrobot",
    title="Acrobot",
    env_id="Acrobot-v1",
    summary="Swing a chain of two links above a line, with a motor only at the elbow.",
    score_label="Return (−1 a step until the goal)",
    physics=AcrobotPhysics(),
    positive=("inertia",),
    observer=observe,
    state=(
        Variable("Shoulder angle", "°", math.pi, 0.1, DEGREES),
        Variable("Elbow angle", "°", math.pi, 0.1, DEGREES),
        Variable("Shoulder velocity", "°/s", math.radians(360), 0.1, DEGREES),
        Variable("Elbow velocity", "°/s", math.radians(720), 0.1, DEGREES),
    ),
    start_type=np.float32,
    observation=(
        Observed("cos(shoulder angle)", 1.0),
        Observed("sin(shoulder angle)", 1.0),
        Observed("cos(elbow angle)", 1.0),
        Observed("sin(elbow angle)", 1.0),
        Observed("Shoulder velocity (rad/s)", 0.5),
        Observed("Elbow velocity (rad/s)", 0.25),
    ),
    actions=Actions("Torque (N m)", (-1.0, 0.0, 1.0), ("Clockwise", "No torque", "Anticlockwise")),
    time_step=TIME_STEP,
    cap=500,
    shortest_episode=40,
    endings={REACHED: "Reached the line", CUT_OFF: "Cut off"},
    threshold=-100,
    solved=-100,
    random_mean=-499,
    random_spread=10,
    best_return=-60,
    return_range=(-500, 0),
    plane=(2, 3),
    drawing=Drawing(joints, (-2.2, 2.2, -2.2, 2.2), {"goal_height": GOAL_HEIGHT}),
    controller=Controller("Energy pumping", pump),
    defaults={"value_scale": 100},
    step_seconds=300e-9,
)
