"""How good is it, and how does it fail?"""

from functools import partial

import streamlit as st

import core
from core.analysis import controllers
from core.analysis.robustness import disturbances, robustness
from core.analysis.scores import both_ways, describe, mean_score, score
from core.charts import scores as charts
from core.experiments import cost
from core.settings.config import EVALUATION_EPISODES, MAX_HORIZON
from core.settings.notation import counted
from ui import display, exports, players, shell, subject, text, views, waiting

shell.enter()

WHY_WIDE = f"Its interval allows for a rare failure that {EVALUATION_EPISODES} episodes may have missed."


def choose_actions() -> str:
    return views.choose(st.segmented_control, "Actions", "actions", charts.ACTIONS, "Sampled")


def replays() -> None:
    with st.container(horizontal=True):
        episodes = results[choose_actions()]
        names = {
            i: f"Episode {i}: {episodes.returns[i]:,.0f}, {task.endings[episodes.endings[i]].lower()}"
            for i in episodes.returns.argsort(kind="stable").tolist()
        }
        index = views.choose(
            st.selectbox,
            "Episode, worst first",
            "episode",
            names,
            next(iter(names)),
            format_func=names.get,
            width=340,
        )
    players.replay(episodes, index)


def every_seed() -> None:
    assert experiment and scores
    shown = scores
    if horizon != task.cap:
        steps = 2 * EVALUATION_EPISODES * horizon * len(experiment.runs)
        size = waiting.Size(steps * (task.step_seconds + cost.pass_seconds(experiment.config)) / cost.CORES)
        shown = waiting.require(
            score, experiment, EVALUATION_EPISODES, horizon, doing="Playing on", size=size
        )
    display.show(charts.every_seed(shown))
    st.caption(
        "Each seed's last policy, with 95% intervals over episodes. With sampled actions, the seeds score "
        f"from {shown.means.min():,.0f} to {shown.means.max():,.0f}, with a mean of "
        f"{mean_score(shown.means, task.name, horizon).text()}."
    )


def robustness_view() -> None:
    changes, rival = disturbances(task.name, policy.physics), task.controller.name
    with st.container(horizontal=True):
        greedy = choose_actions() == "Greedy"
        name = views.choose(
            st.selectbox,
            "What to change",
            "change",
            changes,
            next(iter(changes)),
            format_func=lambda key: changes[key].label,
            width=340,
        )
    ours = waiting.require(robustness, policy, name, greedy, doing="Changing the world")
    theirs = waiting.require(
        robustness, controllers.rival(task.name, policy.physics), name, True, doing=f"Trying {rival} too"
    )
    lines = {f"This policy, {'greedy' if greedy else 'sampled'}": ours, rival: theirs}
    display.show(charts.robustness(task.name, changes[name], lines))
    st.caption(
        f"Neither is retrained or redesigned for the change. {rival} needs no learning: it is worked out for "
        f"the usual physics. Bands are 95% intervals over {EVALUATION_EPISODES} episodes of up to "
        f"{task.cap} steps."
        + " Past 0.21 rad (12°), some poles start out fallen, and no controller can save those."
        * (name == "start_width")
    )


text.heading(
    "How good is it?",
    f"The policy plays {EVALUATION_EPISODES} new episodes with sampled actions, as in training, and again "
    "with greedy ones: always its likeliest.",
)
own = subject.own_policy()
trained = None if own else subject.trained()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    policy, about, experiment, scores, *_ = own or subject.choose(*trained)  # type: ignore[misc]
    task = core.TASKS[policy.task]
    horizon = task.cap
    if task.can_fail:  # elsewhere, more time shows nothing new
        horizon = views.choose(
            st.segmented_control,
            "Horizon (steps)",
            "horizon",
            (task.cap, 2000, MAX_HORIZON),
            task.cap,
            format_func="{:,}".format,
            help="Where an episode is cut off. A slow drift can take far longer than training's cap to show.",
        )
size = waiting.Size(bytes=100 * EVALUATION_EPISODES * horizon)
sampled, greedy = waiting.require(both_ways, policy, horizon, doing="Playing 50 episodes", size=size)
results = dict(zip(charts.ACTIONS, (sampled, greedy), strict=True))

text.verdict(describe(sampled, greedy, horizon), "fact_check")
for column, (actions, episodes) in zip(st.columns(2), results.items(), strict=True):
    mean = mean_score(episodes.returns, task.name, horizon)
    with column.container(border=True):
        st.markdown(f"**{actions} actions: mean {mean.value:,.0f}**", help=WHY_WIDE)
        display.show(charts.histogram(episodes, mean, actions, charts.span([sampled, greedy], horizon)))
        endings = (f"{name}: {(episodes.endings == key).sum()}" for key, name in task.endings.items())
        st.caption(
            f"Mean (95%): {mean.parts()[1]} · Worst: {episodes.returns.min():,.0f} · Best: "
            f"{episodes.returns.max():,.0f}  \n{' · '.join(endings) * task.can_terminate}"
        )

views.tabs(
    {"Replay": replays} | ({"Every seed": every_seed} if experiment else {}) | {"Robustness": robustness_view}
)

with st.container(horizontal=True):
    exports.table("evaluation", lambda: core.evaluation_frame(policy, max_steps=horizon))
    if experiment:
        exports.table("every seed", partial(core.evaluation_frame, experiment, max_steps=horizon))
    exports.pictures(f"{about}; episodes of up to {counted(horizon, 'step')}")
