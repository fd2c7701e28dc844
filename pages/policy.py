"""What did it learn?"""

import math
from dataclasses import replace

import streamlit as st

import core
from core.analysis import controllers, maps
from core.analysis.habits import habits
from core.charts import learning
from core.charts import maps as charts
from core.charts.maps import Outline, heatmap, signed, spanning
from core.experiments.evaluation import simulate
from core.experiments.policy import NetPolicy
from ui import display, exports, planes, players, shell, subject, text, views, waiting

shell.enter()

VALUE = "Critic's value (discounted reward)"


def clickable(values: maps.Numbers, style: charts.Style, outlines: list[Outline]) -> None:
    chart = heatmap(plane, values, style, outlines, is_clickable=True, picked=picked_cell())
    display.show_clickable(chart, f"map-{style.title}", lambda cell: views.put("cell", str(cell)))


def picked_cell() -> int | None:
    word = views.get("cell") or ""
    return int(word) if word.isdecimal() and int(word) < plane.cells**2 else None


def replay() -> None:
    if (cell := picked_cell()) is not None:
        players.replay(simulate(policy, plane.states[cell], record=True), 0, click=display.clicks())


def highest_value() -> float:
    """Rewards are at most 1 a step where an episode can fail, and at most 0 elsewhere."""
    return 0 if not task.can_fail else 1 / (1 - gamma) if gamma < 1 else math.inf


def policy_and_value() -> None:
    pictures, toggles = st.columns(2), st.container(horizontal=True)
    with toggles:
        shows_all = bool(checkpoint) and views.switch("Value where the critic has no data", "everywhere")
        shows_rule = task.can_fail and views.switch(
            f"Classical controller ({task.controller.name})", "classical"
        )
    outlines = [
        boundary,
        *([Outline(maps.action(core.controller(task.name), plane), 0, True)] if shows_rule else []),
    ]
    with pictures[0]:
        clickable(choices, charts.action_style(task), outlines)
    with pictures[1]:
        if checkpoint:
            known = None if shows_all else waiting.require(maps.has_data, policy, plane, doing="Following it")
            values = maps.value(checkpoint.critic, plane)
            style = spanning(VALUE, values if known is None else values[known > 0])
            display.show(heatmap(plane, values, style, outlines, known=known))
            if (most := highest_value()) < style.domain[1]:
                st.caption(f"No return can pass {most:,.0f}, so anything above that is the critic's error.")
        else:
            st.info("A value map needs a critic, and an uploaded policy has none.")
    st.caption(
        f"{charts.action_key(task)}; the solid line is where the choice flips. "
        + f"The dashed line is where {task.controller.name} flips. " * shows_rule
        + ("Away from where the policy goes, the value is extrapolation. " if shows_all else "")
        + ("The value is blank where this policy does not go. " if checkpoint and not shows_all else "")
        + "Click a cell of the first map to replay an episode from that state."
    )
    replay()


def against_optimum() -> None:
    if not (best := waiting.obtain(solved, task.name, gamma, doing="Solving by value iteration")):
        return
    action = charts.action_style(task)
    pairs = [(choices, maps.action(best, plane), action._replace(title=f"mean {task.actions.lower_label}"))]
    if checkpoint:
        values = maps.value(checkpoint.critic, plane), maps.value(best, plane)
        pairs.append((*values, spanning("value (discounted reward)", *values)))
    for *grids, style in pairs:
        for column, grid, whose in zip(st.columns(2), grids, ("Learned", "Optimal"), strict=True):
            with column:
                display.show(heatmap(plane, grid, style._replace(title=f"{whose} {style.title}")))
    st.caption(
        f"The optimum is found by value iteration on a fine grid, with γ = {gamma:g}. The critic aims at "
        "its own policy's value, which lies below the optimal one, and is right only where that policy goes."
    )


def solved(name: str, gamma: float, *, watch: core.Watcher) -> maps.OptimalPolicy:
    return core.optimal_policy(name, gamma)


def from_each_cell() -> None:
    rival = task.controller.name
    ours = waiting.require(maps.survival, policy, plane, doing="Playing from every cell")
    theirs = waiting.require(
        maps.survival, controllers.rival(task.name, policy.physics), plane, doing=f"Playing {rival} too"
    )
    hopeless = [Outline(maps.beyond_saving(replace(plane, cells=121)))] if task.can_fail and is_usual else []
    style = (
        charts.Style("steps survived", (0, task.cap)) if task.can_fail else spanning("return", ours, theirs)
    )
    left, right = st.columns(2)
    with left:
        clickable(ours, style._replace(title=f"This policy: {style.title}"), hopeless)
    with right:
        display.show(heatmap(plane, theirs, style._replace(title=f"{rival}: {style.title}"), hopeless))
    st.caption(
        f"The mean score of episodes that start in each cell (up to {maps.SURVIVAL_REPEATS} a cell). "
        + "Beyond the lines even a constant full push cannot save the pole, so dark cells between them are "
        "where there is room to do better. " * len(hopeless) + "Click a cell of the first map to replay it."
    )
    replay()


def critic_against_truth() -> None:
    assert checkpoint and experiment
    coarse, config = replace(plane, cells=25), experiment.config
    measured = waiting.require(maps.measured_value, checkpoint, config, coarse, doing="Measuring returns")
    values = maps.value(checkpoint.critic, coarse)
    shared, error = spanning(VALUE, values, measured.mean), values - measured.mean
    pictures = (
        (values, shared),
        (measured.mean, shared._replace(title="Measured return")),
        (error, signed("Critic minus measured", error)),
    )
    for column, (grid, style) in zip(st.columns(3), pictures, strict=True):
        with column:
            display.show(heatmap(coarse, grid, style))
    cut_off = "valued by the critic" if config.bootstrap_cutoff else "worth nothing more"
    st.caption(
        f"Both are the return with γ = {config.gamma:g}, and an episode that is cut off is {cut_off}, as in "
        f"training. Each cell is the mean of {maps.VALUE_REPEATS} episodes, with a standard error of "
        f"{measured.standard_error.mean():.1f} on average. The critic is usually right only where the "
        "policy goes."
    )


def agreement() -> None:
    assert checkpoint and experiment and run
    episodes = None if checkpoint is run.checkpoints[-1] else checkpoint.episodes
    alike = waiting.require(maps.agreement, experiment, episodes, plane, doing="Asking every seed")
    left, right = st.columns(2, vertical_alignment="center")
    with left:
        display.show(heatmap(plane, alike, charts.Style("Agreement beyond chance", (0, 1)), [boundary]))
    right.caption(
        f"Bright cells are where all {len(experiment.runs)} seeds are sure to act the same way at about this "
        "stage of training. In dark cells they are split, or only tossing coins, so do not read meaning into "
        "one seed's map there. The line is this seed's boundary."
    )


text.heading(
    "What did it learn?", "The policy's choice in each state, and what its critic thinks that state is worth."
)
own = subject.own_policy()
trained = None if own else subject.trained()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    policy, about, experiment, _, run, checkpoint = own or subject.choose(*trained)  # type: ignore[misc]
    plane = planes.choose(policy.task)
task, gamma = core.TASKS[policy.task], experiment.config.gamma if experiment else 1.0
is_usual = policy.physics == task.physics  # for which the optimum and the hopeless states are worked out
choices, boundary = charts.action_map(policy, plane)
text.verdict(waiting.require(habits, policy, doing="Playing 50 episodes"), "psychology")

tabs = {
    "Policy and value": policy_and_value,
    "Against the optimum": task.optimum and is_usual and against_optimum,
    "Survival" if task.can_fail else "From every start": from_each_cell,
    "Critic against the truth": checkpoint and critic_against_truth,
    "Where seeds agree": experiment and len(experiment.runs) > 1 and agreement,
}
views.tabs({name: draw for name, draw in tabs.items() if callable(draw)})

left, right = st.columns(2)
with left:
    st.subheader(f"The action against the {task.state[plane.x].name.lower()}", anchor=False)
    display.show(charts.along(policy, plane))
    if task.actions.is_continuous and (sigma := maps.sigma(policy, plane)).std() > 1e-6:
        display.show(heatmap(plane, sigma, spanning("Spread σ", sigma)))
if run and checkpoint:
    with right:
        st.subheader(f"Seed {run.seed} at this checkpoint", anchor=False)
        display.show(learning.one_run(run, checkpoint, "steps", height=240))

with st.container(horizontal=True):
    if isinstance(policy, NetPolicy):
        exports.policy(policy)
    exports.pictures(about)
