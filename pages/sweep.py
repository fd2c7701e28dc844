"""Which settings work?"""

import streamlit as st

import core
from core.analysis.outcome import why_unsolvable
from core.analysis.sweeps import plan_sweep, sweep_jobs
from core.analysis.trials import MEASURES
from core.charts import sweeps
from core.errors import Refusal
from core.experiments.experiment import budget_of
from core.settings.notation import counted, write_config
from ui import axes, display, exports, shell, sidebar, state, text, views, waiting
from ui.jobs import TRIALS

shell.enter()
lab = state.lab()


def load(index: int) -> None:
    cell = result.cells[index]
    change = dict(zip((axis.name for axis in result.axes), cell.values, strict=True))
    state.attempt("cell", lambda: setattr(lab, "config", lab.config.replace(**change)))
    if not lab.problems:
        st.toast(f"Loaded into the sidebar: {result.describe(cell)}. Open Train to see it learn.")


text.heading(
    "Which settings work?",
    "Each cell trains several seeds, with the sidebar's values for everything else. Brighter is better.",
)
measure = views.choose(
    st.segmented_control,
    "Measure",
    "measure",
    MEASURES,
    "score",
    format_func=MEASURES.get,
    label_visibility="collapsed",
)
picture = st.container()
with st.container(border=True):
    axes.choose(lab)
    sidebar.count_slider("Seeds in each cell", "sweep_seeds", "seeds")

with picture:
    try:
        # The swept settings' values in the sidebar play no part, so loading a cell reruns nothing.
        config = lab.config.replace(**{axis.name: axis.values[0] for axis in lab.axes})
        plan = plan_sweep(config, lab.axes, lab.sweep_seeds)
    except Refusal as error:
        text.error(error)
        st.stop()
    text.mistake_warning(plan.values())
    result = waiting.require(
        core.sweep,
        config,
        lab.axes,
        lab.sweep_seeds,
        lab.seeds.first_seed,
        measure=measure,
        memo=TRIALS,
        doing="Sweeping",
        size=waiting.trials_size(sweep_jobs(plan.values(), lab.seeds.replace(seeds=lab.sweep_seeds).range)),
        button="Sweep",
        preview=lambda so_far: display.preview(sweeps.grid(so_far, is_clickable=False)),
    )
    if not result.partial:
        text.verdict(result.verdict, "emoji_events")
    display.show_clickable(sweeps.grid(result, is_clickable=True), f"sweep-{lab.axes}", load)
    state.show_problem("cell")
    meaning = sweeps.TITLES[measure].lower()
    unsolvable = next(filter(None, map(why_unsolvable, plan.values())), "") * (measure == "speed")
    st.caption(
        f"Each cell shows the {meaning} of {counted(lab.sweep_seeds, 'seed')}"
        f"{', and a star marks the best' * (not result.partial)}. Click a cell to load its settings. "
        + unsolvable
        + f"An area is the learning curve's mean height over its {budget_of(config)[0]}."
        * (measure == "area")
    )

with st.container(horizontal=True):
    exports.table("sweep", lambda: core.sweep_frame(result))
    exports.pictures(
        f"{counted(lab.sweep_seeds, 'seed')} in each cell. The first cell is {write_config(config)}"
    )
