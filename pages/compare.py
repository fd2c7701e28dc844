"""Is A really better than B?"""

from functools import partial

import pandas as pd
import streamlit as st

import core
from core.analysis.comparison import MAX_ARMS, Contrast, plan_comparison
from core.analysis.trials import MEASURES
from core.charts import learning, scores
from core.errors import Refusal
from core.settings.config import SETTINGS
from core.settings.notation import counted, name_configs, show_setting, write_config
from core.settings.questions import QUESTIONS
from ui import display, exports, shell, sidebar, state, text, views, waiting
from ui.jobs import TRIALS
from ui.state import OWN_QUESTION

shell.enter()
lab = state.lab()


def pin() -> None:
    config = lab.config.tidied().replace(episodes=core.Config().episodes)  # the page sets the budget
    if write_config(config) in map(write_config, lab.pinned):
        raise Refusal("Those settings are pinned already. Change one in the sidebar, then pin again.")
    if lab.pinned and lab.pinned[0].task != config.task:
        raise Refusal(
            "The pinned settings are for another task, whose scores differ in kind. Remove them first."
        )
    if len(lab.pinned) == MAX_ARMS:
        raise Refusal("Eight configurations are pinned, which is the most. Remove one first.")
    lab.pinned, lab.question = (*lab.pinned, config), OWN_QUESTION


def unpin(config: core.Config) -> None:
    lab.pinned = tuple(each for each in lab.pinned if each != config)


def contrast_cells(contrast: Contrast) -> list[str]:
    return [
        text.plain(contrast.winner.label) if contrast.winner else "cannot tell",
        contrast.difference.text("+z,.0f"),
        contrast.chance_better.text(".0%"),
    ]


text.heading(
    "Is one really better?",
    "Each side trains many seeds for the same number of steps. Pick a question, or pin your own settings.",
)
tasks = {name: next(iter(each.configs.values())).task for name, each in QUESTIONS.items()}
question = lab.question or next((name for name in tasks if tasks[name] == lab.config.task), OWN_QUESTION)
titles = {
    name: QUESTIONS[name].text for name in sorted(tasks, key=lambda name: tasks[name] != lab.config.task)
}
titles[OWN_QUESTION] = "Your pinned settings"
with st.container(horizontal=True, vertical_alignment="bottom"):
    state.bound(
        st.selectbox,
        "Question",
        "question",
        question,
        state.setter("question"),
        options=list(titles),
        format_func=titles.get,
        width=440,
    )
    with st.popover("Budget", icon=":material/tune:"):
        sidebar.count_slider("Seeds for each", "compare_seeds", "seeds", lowest=2)
        sidebar.count_slider("Environment steps for each seed", "compare_steps", "steps")
    state.button("Pin the sidebar's settings", "pin", pin, icon=":material/push_pin:")
state.show_problem("pin")

configs = name_configs(lab.pinned) if question == OWN_QUESTION else QUESTIONS[question].configs
if question == OWN_QUESTION:
    with st.container(horizontal=True):
        for name, config in configs.items():
            key = f"unpin-{write_config(config)}"
            state.button(
                text.plain(name), key, partial(unpin, config), icon=":material/close:", help="Remove"
            )
if len(configs) < 2:
    st.info(
        "Pin two to eight configurations: set each one up in the sidebar, then pin it.",
        icon=":material/push_pin:",
    )
    st.stop()

plan = plan_comparison(configs, lab.compare_seeds, lab.compare_steps, lab.seeds.first_seed)
comparison = waiting.require(
    core.compare,
    configs,
    lab.compare_seeds,
    lab.compare_steps,
    lab.seeds.first_seed,
    memo=TRIALS,
    doing="Comparing",
    size=waiting.trials_size(list(plan.jobs.values())),
    button="Compare",
)
arms = {text.plain(arm.label): arm for arm in comparison.arms}

text.mistake_warning(arm.config for arm in comparison.arms)
text.verdict(comparison.verdict, "balance")
display.show(learning.arms(comparison))
title = core.TASKS[comparison.arms[0].config.task].title
st.caption(
    f"Each line is the median of {lab.compare_seeds} seeds, and its band holds the middle half of them."
    + f" This question is on {title}, with settings of its own. It does not use the sidebar's."
    * (question != OWN_QUESTION)
)

st.subheader("Every seed", anchor=False)
shown = views.choose(
    st.segmented_control,
    "Measure",
    "measure",
    ("score", "area"),
    "score",
    format_func=MEASURES.get,
    label_visibility="collapsed",
)
display.show(scores.final_scores(comparison, shown))
st.table(
    pd.DataFrame(
        [
            [
                arm.summary["score"].text(),
                arm.summary["area"].text(),
                arm.summary["steps_to_solve"].text(),
                arm.summary["failed"].text(".0%"),
            ]
            for arm in arms.values()
        ],
        list(arms),
        ["Mean final score", "Mean area under the curve", "Median steps to solve", "Seeds that failed"],
    ),
    border="horizontal",
)
diverged = sum(trial.diverged for arm in comparison.arms for trial in arm.trials)
st.caption(
    "Brackets hold 95% intervals. A final score is the mean score of 50 episodes with sampled actions. "
    "An area is the learning curve's mean height over the budget, so it rewards learning soon and for good. "
    f"A seed failed if it never solved the task or if it diverged ({diverged} did); it stays in every figure."
)

st.subheader("The differences", anchor=False)
rows = {
    f"{text.plain(pair.first.label)} against {text.plain(pair.second.label)}: {name.lower()}": contrast_cells(
        getattr(pair, measure)
    )
    for pair in comparison.pairs
    for measure, name in MEASURES.items()
}
with st.expander(f"All {len(comparison.pairs)} pairs") if len(arms) > 3 else st.container():
    columns = ["Better", "First minus second", "Chance that the first's seed is better"]
    st.table(pd.DataFrame(list(rows.values()), list(rows), columns), border="horizontal")
st.caption(
    "One is called better only if a rank test passes a bar that allows for every comparison on this page. "
    "“Cannot tell” does not mean equal: more seeds may settle it. Steps to solve have no difference where "
    "most seeds of either never solve, but those that do still count in the test."
)

st.subheader("Settings that differ", anchor=False)
differing = {
    SETTINGS[name].label: ["–" if v is ... else show_setting(name, v) for v in values]
    for name, values in comparison.differing_settings.items()
}
st.table(pd.DataFrame(list(differing.values()), list(differing), list(arms)), border="horizontal")
with st.container(horizontal=True):
    exports.table("comparison", lambda: core.comparison_frame(comparison))
    exports.pictures(f"{lab.compare_seeds} seeds each, of {counted(lab.compare_steps, 'step')}")
