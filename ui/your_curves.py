"""Your agent's first tab: a visitor's logs, and a verdict on each run."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import streamlit as st

import core
from core.analysis import judging
from core.analysis.judging.sentences import LABELS
from core.charts import judged
from core.charts.base import colours
from core.errors import Refusal
from core.files.logs import MAX_LOG_BYTES, Batch, File, UnclearColumnError, read_files
from core.settings.notation import counted
from core.settings.presets import PRESETS, SOURCES

from . import display, exports, snippets, state, text, uploads, waiting, your_code
from .jobs import RUNS

UNSAID, CUSTOM = "unsaid", "custom"
MOST_CARDS = 5  # more verdicts than this go in a box that scrolls
EXAMPLES = {"Example: correct code": {}, "Example: never updates": {"learning_rate": 0}}
EXAMPLE_SEEDS = range(judging.CORRECT_RUNS, judging.CORRECT_RUNS + 1)  # the first that no reference uses


class Logs(NamedTuple):
    files: list[File]
    batch: Batch
    task: str


def _files() -> list[File]:
    return logs.files if (logs := uploads.kept("logs")) else []


def _read(files: list[File]) -> None:
    if not files:
        return uploads.close("logs")
    task = state.lab().config.task
    if len(files) > judging.MAX_CURVES or len((batch := read_files(files, task)).curves) > judging.MAX_CURVES:
        raise Refusal(f"The limit is {judging.MAX_CURVES} logs, or runs, at a time.")
    return uploads.keep("logs", counted(len(files), "log"), Logs(files, batch, task))


def _add(given: uploads.Files) -> None:
    files = list(_files())
    for name, data in given:
        if twin := next((file for file in files if file.data == data), None):
            st.toast(f"{text.plain(name)} is the same as {text.plain(twin.name)}, so it counts once.")
        else:
            copies = sum(file.name == name or file.name.startswith(f"{name} #") for file in files)
            files.append(File(f"{name} #{copies + 1}" if copies else name, data))
    _read(files)


def _paste() -> None:
    if (pasted := st.session_state[state.widget_key("pasted")]).strip():
        _add([("Pasted text", pasted.encode())])
        state.lab().renewals["pasted"] += 1


def _remove(file: File) -> None:
    _read([each for each in _files() if each is not file])


def _use_column(file: File, column: str) -> None:
    _read([replace(each, column=column) if each is file else each for each in _files()])


def _inputs() -> None:
    lab = state.lab()
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    with left:
        uploads.receive(
            "Your logs: tables, printed text, JSON, .npy or TensorBoard",
            "logs",
            _add,
            accept_multiple_files=True,
            max_upload_size=MAX_LOG_BYTES // 10**6,
        )
    with right, st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        known = judging.sources_for(lab.config.task)
        code = (judging.source_of(lab.reference) or CUSTOM) if lab.reference else UNSAID
        names = {UNSAID: "Not said"} | {name: SOURCES[name][0].upper() + SOURCES[name][1:] for name in known}
        names |= {CUSTOM: "The sidebar's settings"} if code == CUSTOM else {}
        state.bound(
            st.selectbox,
            "Which code made this?",
            "code",
            code,
            lambda name: setattr(lab, "reference", lab.reference if name == CUSTOM else known.get(name)),
            options=list(names),
            format_func=names.get,
            help="Only needed to judge speed. Pick the nearest, then match its settings in the sidebar.",
        )
        with st.popover("Paste", icon=":material/content_paste:"):
            st.text_area("What your training printed", key=state.widget_key("pasted"), height=200)
            state.button("Read it", "paste", _paste, type="primary")
    state.show_problem("paste")


def _file_controls(index: int, logs: Logs, column: str | None, is_asking: bool = False) -> None:
    file, columns, key = logs.files[index], logs.batch.columns[index], f"log-{id(logs.files[index])}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(columns) > 1 or (columns and is_asking):
            state.bound(
                st.selectbox,
                f"The scores in {text.plain(file.name)}",
                key,
                column if column in columns else None,
                partial(_use_column, file),
                options=columns,
                width=340,
            )
        state.button(
            f"Remove {text.plain(file.name)}",
            f"remove-{key}",
            partial(_remove, file),
            icon=":material/close:",
        )


def _problems(logs: Logs) -> None:
    for index, error in logs.batch.problems:
        with st.container(border=True):
            if isinstance(error, UnclearColumnError):
                question = f"Which column of {logs.files[index].name} holds the scores? Its names do not say."
                st.warning(text.plain(question), icon=":material/help:")
                st.table(error.preview.map(text.plain).rename(columns=text.plain), hide_index=True)
            else:
                text.error(error)
            _file_controls(index, logs, logs.files[index].column, isinstance(error, UnclearColumnError))


def _file_list(logs: Logs) -> None:
    pairs = zip(logs.batch.curves, logs.batch.origins, strict=True)
    columns = {index: curve.column for curve, origin in pairs for index in origin}
    with st.container(horizontal=True):
        with st.popover("Change a column, or remove a file", icon=":material/tune:"):
            for index, column in columns.items():
                _file_controls(index, logs, column)
        uploads.close_button("logs")


def _examples() -> list[core.Curve]:
    lab, curves = state.lab(), []
    config = lab.reference or (
        PRESETS["textbook"] if lab.config.task == "cartpole" else PRESETS[lab.config.task]
    )
    for name, changes in EXAMPLES.items():
        own = config.replace(**changes)
        size = waiting.training_size(own, EXAMPLE_SEEDS)
        if trained := waiting.obtain(core.train, own, EXAMPLE_SEEDS, memo=RUNS, doing=name, size=size):
            scores = trained.runs[0].episode_returns
            reading = f"{counted(len(scores), 'episode')}, trained here"
            curves += [core.Curve(scores, name=name, reading=reading, task=own.task)] * bool(len(scores))
    return curves


def _reference(curves: tuple[core.Curve, ...], config: core.Config) -> judging.Reference | None:
    try:
        plan = judging.plan_reference(curves, config)
    except Refusal as error:
        text.error(f"These settings cannot be the reference. {error}")
        return None
    size = waiting.trials_size([(plan.extent, range(judging.CORRECT_RUNS))])
    size = size._replace(bytes=judging.CORRECT_RUNS * (plan.extent.steps or 0) * 12 // 8)
    return waiting.obtain(
        judging.train_reference,
        plan,
        doing="Training correct runs",
        size=size,
        button="Train 100 correct runs",
    )


def _verdicts(judgement: judging.Judgement) -> None:
    verdicts = list(zip(judgement.verdicts, colours(len(judgement.curves)), strict=True))
    if len(verdicts) > 1:
        st.markdown(f"**{judgement.summary}**")
    scrolls = len(verdicts) > MOST_CARDS
    with st.container(height=400 if scrolls else "content", border=scrolls):
        for verdict, colour in sorted(verdicts, key=lambda each: list(LABELS).index(each[0].finding)):
            badge = "red" if verdict.flagged else "blue" if verdict.finding == "learns" else "gray"
            with st.container(border=True, gap="xxsmall"):
                st.markdown(
                    f':color[●]{{foreground="{colour}"}} **{text.plain(verdict.curve.name)}** '
                    f":{badge}-badge[{LABELS[verdict.finding]}]  \n{text.plain(verdict.sentence)}"
                )
                st.caption(f"Read as {text.plain(verdict.curve.reading)}.")


def _judge(given: list[core.Curve], is_example: bool) -> None:
    curves, config = judging.checked_curves(given), state.lab().reference
    reference = _reference(curves, config) if config else None
    judgement = judging.Judgement(curves, config if reference else None, reference)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        display.show(judged.curves(judgement))
        st.caption(
            "No log yet, so these are examples. " * is_example
            + "Each line is smoothed over about 20 episodes. "
            + f"Grey is {judging.CORRECT_RUNS} correct runs: their median, middle half and middle 90%. "
            * bool(reference)
            + "A curve that rises does not show that code is right: several real bugs learn just as well."
        )
    with right:
        _verdicts(judgement)
        if judgement.flagged:
            your_code.pointer()


def show() -> None:
    if _files() and uploads.kept("logs").task != state.lab().config.task:
        _read(_files())
    _inputs()
    logs: Logs | None = uploads.kept("logs")
    answer = st.container()
    if logs:
        _problems(logs)
    if curves := logs.batch.curves if logs else _examples():
        with answer:
            if logs and logs.batch.problems:
                st.caption(f"{counted(len(logs.batch.problems), 'file')} could not be read: see below.")
            _judge(curves, is_example=not logs)
    with st.container(horizontal=True):
        if logs and curves:
            _file_list(logs)
        exports.pictures("From uploaded logs" if logs else "Examples")
    snippets.show("How to save a log", snippets.LOGS)
