"""What a page is looking at: the experiment, one of its seeds, a checkpoint, or a visitor's policy."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

import core
from core.analysis.scores import Scores, score
from core.experiments.experiment import Checkpoint, Experiment, Run
from core.experiments.policy import Policy
from core.settings.mistakes import MISTAKES
from core.settings.notation import counted, listed, write_config

from . import state, text, uploads, views, waiting
from .jobs import RUNS

MEDIAN = "median"


def _say_what_is_unusual(lab: state.Lab) -> None:
    config, opened = lab.config, uploads.opened_experiment(lab)
    with st.container():
        if config.active_mistake:
            with st.container(horizontal=True, vertical_alignment="center"):
                played = "Only training makes it: the policy is played correctly." * (lab.page != "train")
                text.mistake_warning([config], played)
                state.button("Mend it", "mend", lambda: setattr(lab, "config", config.replace(mistake=None)))
        elif config.mistake:
            title = MISTAKES[config.mistake].title
            st.info(
                f"The mistake “{title}” has no effect {config.why_idle('mistake')}.", icon=":material/info:"
            )
        if config.physics:
            changes = listed(f"{name.replace('_', ' ')} {number:g}" for name, number in config.physics)
            st.info(
                f"The physics is changed: {changes}. Drawings keep the usual sizes.",
                icon=":material/science:",
            )
        if opened and opened.advantage:
            words = f"These runs took their advantages from a function, {text.plain(opened.advantage)}."
            st.info(words, icon=":material/function:")


def experiment(
    preview: Callable[[Experiment], None] | None = None, placeholder: Callable[[], None] | None = None
) -> Experiment:
    """The experiment for the sidebar's settings. The page ends here until there is one."""
    lab = state.lab()
    _say_what_is_unusual(lab)
    if opened := uploads.opened_experiment(lab):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(
                f"Opened from {text.plain(lab.uploads['experiment'].name)}"
                f"{': a partial result' * opened.partial}. Change a setting to train afresh.",
                icon=":material/draft:",
            )
            state.button(
                "Close", "close-opened", lambda: uploads.close("experiment"), icon=":material/close:"
            )
        return opened
    return waiting.require(
        core.train,
        lab.config.tidied(),
        lab.seeds.range,
        memo=RUNS,
        doing="Training",
        size=waiting.training_size(lab.config, lab.seeds.range),
        button="Train",
        preview=preview,
        placeholder=placeholder,
    )


class Subject(NamedTuple):
    """A policy and where it came from. For a visitor's own policy there is only the policy."""

    policy: Policy
    about: str
    experiment: Experiment | None = None
    scores: Scores | None = None
    run: Run | None = None
    checkpoint: Checkpoint | None = None


def own_policy() -> Subject | None:
    """The visitor's own policy, if they have one and have switched to it."""
    lab = state.lab()
    if not (upload := lab.uploads.get("policy")):
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        label = f"Show my policy, {text.plain(upload.name)}"
        state.bound(st.toggle, label, "use-own", lab.use_own_policy, state.setter("use_own_policy"))
        state.button("Close it", "close-policy", lambda: uploads.close("policy"), icon=":material/close:")
    if lab.use_own_policy and upload.content.reading is None:
        st.info("First say how to read this model's output.", icon=":material/help:")
        st.page_link("pages/your_agent.py", label="Your agent", icon=":material/arrow_forward:")
        st.stop()
    return Subject(upload.content, upload.name) if lab.use_own_policy else None


def trained() -> tuple[Experiment, Scores]:
    result = experiment()
    return result, waiting.require(score, result, doing="Scoring every seed")


def choose(result: Experiment, scores: Scores, first: Callable[[Run], int] = lambda _: -1) -> Subject:
    """Show the controls for a seed and a checkpoint. `first` gives the checkpoint to open on."""
    seed = views.choose(
        st.selectbox,
        "Seed",
        "seed",
        [MEDIAN, *result.seeds],
        MEDIAN,
        format_func=lambda seed: "Median seed" if seed == MEDIAN else f"Seed {seed}",
        width=170,
        help=(
            f"The median seed, here {scores.median_seed}, is the one in the middle by final score: typical, "
            "not the best."
        ),
    )
    run = result.runs[result.seeds.index(seed if isinstance(seed, int) else scores.median_seed)]
    labels = [counted(each.steps, "step") for each in run.checkpoints]
    meaning = "The networks as they were after this many training steps."
    checkpoint = run.checkpoints[stage("Checkpoint", labels, first(run), meaning)]
    about = f"{write_config(result.config)}; seed {run.seed} after {counted(checkpoint.steps, 'step')}"
    return Subject(checkpoint.policy, about, result, scores, run, checkpoint)


def stage(label: str, names: list[str], first: int, meaning: str) -> int:
    """A slider over checkpoints. Links count them from 0, so a change of seed keeps the stage of training."""
    wanted, first = views.get("checkpoint") or "", first % len(names)
    index = min(int(wanted), len(names) - 1) if wanted.isdecimal() else first

    def move(name: str) -> None:
        views.put("checkpoint", None if name == names[first] else str(names.index(name)))

    if len(set(names)) > 1:
        key = f"{state.lab().page}-checkpoint-{hash(tuple(names))}"  # other checkpoints get a new slider
        state.bound(
            st.select_slider, label, key, names[index], move, options=list(dict.fromkeys(names)), help=meaning
        )
    return index
