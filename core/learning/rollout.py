"""Let the policy act, and write down what happens."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compute.jit import inlined, kernel
from ..compute.streams import Streams, new_streams, uniform
from ..compute.views import read_row, write_row
from ..nn.distributions import Distribution, describe, sample
from ..nn.nets import CHUNK, Net, Records, forward, scale_inputs
from ..settings.config import Config
from ..tasks import TASKS
from ..tasks import compiled as task
from ..tasks.task import RUNNING, State, States

EPISODE = np.dtype([("total", "f8"), ("length", "i8"), ("end", "i8")])  # `end` counts all steps until then
CLOCK = np.dtype([("steps", "i8"), ("episodes", "i8"), ("logged", "i8")])


class Envs(NamedTuple):
    """Copies of a task that run side by side and restart by themselves."""

    physics: Any
    start_widths: State
    max_steps: int
    unpaid_failure: bool
    states: States
    lengths: NDArray[np.int64]  # of the episodes under way; 0 is about to restart
    totals: NDArray[np.float64]  # their rewards so far
    reset_streams: Streams
    action_streams: Streams
    clock: Records  # one CLOCK
    log: Records  # EPISODE; whoever reads it sets `logged` back to 0


def new_envs(config: Config, seed: np.random.SeedSequence, log_size: int) -> Envs:
    chosen, count = TASKS[config.task], config.env_count
    resets, actions = (new_streams(child, count) for child in seed.spawn(2))
    return Envs(
        config.constants,
        chosen.start_widths,
        config.max_steps,
        config.unpaid_failure,
        states=np.zeros((count, len(chosen.state))),
        lengths=np.zeros(count, np.int64),
        totals=np.zeros(count),
        reset_streams=resets,
        action_streams=actions,
        clock=np.zeros(1, CLOCK),
        log=np.empty(log_size, EPISODE),  # clearing megabytes that are seldom used would take longer
    )


@inlined
def look(actor: Net, envs: Envs, env: int, step: Records) -> None:
    """Restart one environment if it is due, and note what the policy sees there."""
    if envs.lengths[env] == 0:
        for i in range(len(envs.start_widths)):
            envs.states[env, i] = envs.start_widths[i] * (2.0 * uniform(envs.reset_streams, env) - 1.0)
    state = read_row(envs.states, env, envs.start_widths)
    scale_inputs(actor, task.observe(envs.physics, state), step.inputs)


@inlined
def _act(actor: Net, envs: Envs, env: int, step: Records) -> None:
    """Take the action in this row of the batch, and note there what came of it."""
    state = read_row(envs.states, env, envs.start_widths)
    state, reward, outcome = task.step(envs.physics, state, step.action)
    write_row(envs.states[env], state)
    envs.lengths[env] += 1
    envs.totals[env] += reward
    scale_inputs(actor, task.observe(envs.physics, state), step.next_inputs)
    step.outcome = task.capped(outcome, envs.lengths[env], envs.max_steps)
    step.reward = task.taught_reward(reward, outcome, envs.unpaid_failure)

    clock = envs.clock[0]
    clock.steps += 1
    if step.outcome != RUNNING:
        episode = envs.log[clock.logged]
        episode.total, episode.length, episode.end = envs.totals[env], envs.lengths[env], clock.steps
        clock.logged += 1
        clock.episodes += 1
        envs.lengths[env], envs.totals[env] = 0, 0.0


@inlined
def _play(
    actor: Net, distribution: Distribution, envs: Envs, batch: Records, episodes: int, count: int
) -> int:
    enough = envs.clock[0].episodes + episodes
    filled = 0
    while True:
        for first in range(0, count, CHUNK):
            rows = 1 if count == 1 else min(CHUNK, count - first, len(batch) - filled)
            steps = batch[filled:]
            for row in range(rows):  # the CPU overlaps the rows of several short loops better than of one
                look(actor, envs, first + row, steps[row])
            forward(actor, steps.inputs, rows)
            for row in range(rows):
                steps[row].action = sample(distribution, actor.outputs[row], envs.action_streams, first + row)
            for row in range(rows):
                describe(distribution, actor.outputs[row], steps[row].pi)
            for row in range(rows):
                _act(actor, envs, first + row, steps[row])
                filled += 1
                if filled == len(batch) or envs.clock[0].episodes == enough:
                    return filled


@kernel
def collect(actor: Net, distribution: Distribution, envs: Envs, batch: Records, episodes: int) -> int:
    """Act until the batch is full or `episodes` episodes have ended. Returns the rows filled."""
    if len(envs.states) == 1:  # the same code, compiled without its loops over environments
        return _play(actor, distribution, envs, batch, episodes, 1)
    return _play(actor, distribution, envs, batch, episodes, len(envs.states))
