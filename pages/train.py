"""Does it learn, how fast, and on how many seeds?"""

import numpy as np
import streamlit as st

import core
from core.analysis.curves import Clock, diagnostic_curves, learns_early
from core.analysis.outcome import Outcome
from core.charts import learning
from core.experiments.experiment import Checkpoint
from core.settings.config import WINDOW
from core.settings.notation import counted, write_config
from ui import display, explain, exports, players, shell, state, subject, text, uploads, views

shell.enter()
lab = state.lab()

ALL = "all"


def player(runs: tuple[core.Run, ...]) -> list[tuple[core.Run, Checkpoint]]:
    """The slider for the stage of training, and each seed's checkpoint at that stage."""
    count = max(len(run.checkpoints) for run in runs)
    moments = [
        [(run, run.checkpoints[min(i, len(run.checkpoints) - 1)]) for run in runs] for i in range(count)
    ]
    places = [np.median([getattr(checkpoint, clock) for _, checkpoint in each]) for each in moments]
    names = ["Untrained", *(counted(place, clock[:-1]) for place in places[1:])]
    return moments[subject.stage("Watch them after", names, -1, "The orange marker on the curves.")]


def figures(outcome: Outcome) -> None:
    left, middle, right = st.columns(3)
    with left:
        text.figure(
            "Seeds that solved it",
            "–" if np.isnan(outcome.solved.value) else f"{outcome.solvers} of {len(outcome.finished)}",
            f"95%: {interval}" if (interval := outcome.solved.parts(".0%")[1]) else "",
            f"Solved means that the mean of the last {WINDOW} training episodes reached {task.solved:g}. The "
            "usual convention takes 100 episodes, which about doubles the steps.",
        )
    with middle:
        meaning = "A seed that never solves counts as infinitely slow."
        text.estimate("Median steps to solve", outcome.steps_to_solve, help=meaning)
    with right:
        meaning = (
            "Averaged over the seeds. The interval allows for a rare collapse that they may have missed."
        )
        text.estimate(f"Mean of the last {WINDOW} episodes", outcome.ending, help=meaning)


def diagnostics(shown: core.Experiment) -> None:
    names = learning.diagnostics_of(shown)
    for row in (names[:3], names[3:]) if len(names) > 4 else (names,):
        for column, name in zip(st.columns(len(row)), row, strict=True):
            title, _, meaning = learning.DIAGNOSTICS[name]
            with column:
                st.markdown(f"**{title}**", help=meaning)
                display.show(learning.diagnostic(diagnostic_curves(shown, name, clock), clock, name))
    st.caption(
        "Medians over the seeds, with the middle half. "
        * (len(shown.runs) > 1)
        + "Where the returns hardly vary, as when every episode is perfect, explained variance has nothing "
        "to explain and sinks."
    )


text.heading(
    "Does it learn?", "Each seed is a separate run of the same settings. Move a slider and they all retrain."
)
controls = st.container(horizontal=True, vertical_alignment="center")
with controls:
    clock: Clock = views.choose(
        st.segmented_control,
        "Horizontal axis",
        "clock",
        ("episodes", "steps"),
        "episodes",
        format_func=learning.CLOCKS.get,
        label_visibility="collapsed",
    )
experiment = subject.experiment(
    preview=lambda so_far: display.preview(learning.seeds(so_far, clock)),
    # The browser fetches its charting code meanwhile.
    placeholder=lambda: display.preview(learning.no_seeds_yet(lab.config, clock)),
)
task = core.TASKS[experiment.config.task]
seeds = experiment.seeds if uploads.opened_experiment(lab) else lab.seeds.range
with controls:
    only = views.choose(
        st.selectbox,
        "Seeds shown",
        "only",
        [ALL, *experiment.seeds],
        ALL,
        format_func=lambda seed: "All seeds" if seed == ALL else f"Seed {seed}",
        label_visibility="collapsed",
        width=150,
    )
    is_log = views.switch(
        "Stretch the start", "log", learns_early(experiment, clock), help="A logarithmic axis."
    )

runs = tuple(run for run in experiment.runs if only in (ALL, run.seed))
shown = core.Experiment(experiment.config, runs, experiment.partial)
outcome = Outcome(shown, len(seeds) if only == ALL else 1)
text.verdict(f"{outcome.progress} {outcome.verdict}", "insights")
left, right = st.columns([2, 1], gap="medium")
with right:
    stage = st.container()
    moments = player(runs[: players.TROUPE])
with left:
    if only == ALL:
        display.show(learning.seeds(experiment, clock, is_log, moments))
        first = f" (the first {learning.MOST_LINES})" if len(runs) > learning.MOST_LINES else ""
        st.caption(
            f"Thin lines are seeds{first}. The thick line is their median; the band holds the middle half."
        )
    else:
        display.show(learning.one_run(*moments[0], clock, is_log))
        st.caption(f"Dots are single episodes. The line is the mean of the last {WINDOW}.")
if len(outcome.finished) > 1:
    figures(outcome)
if diverged := sum(run.diverged for run in runs):
    st.warning(
        f"{diverged} of {counted(len(runs), 'seed')} diverged: a gradient overflowed, and training ended "
        "there. Such seeds stay in every figure."
    )

with stage:  # after the curves and figures, which need not wait for it
    players.troupe({run.seed: checkpoint.policy for run, checkpoint in moments})

st.subheader("Inside the updates", anchor=False)
diagnostics(shown)

explain.algorithm(experiment.config)
with st.expander("Keep or share this result", icon=":material/share:"):
    st.caption(
        "The address of this page carries the settings and seeds: anyone who opens it gets the same lab."
    )
    with st.container(horizontal=True):
        exports.experiment(experiment)
        exports.curves(experiment)
        which = counted(len(runs), "seed") if only == ALL else f"seed {only}"
        exports.pictures(
            f"{write_config(experiment.config)}; {which}{'; stopped early' * experiment.partial}"
        )
    st.code(exports.python(experiment, seeds), "python")
