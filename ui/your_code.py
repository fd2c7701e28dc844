"""Your agent's tab for a trace of a visitor's own program. The server never runs their code."""

from functools import cache

import streamlit as st

from core.charts.checking import given_and_due
from core.checking import EXAMPLE
from core.checking.diagnosis import diagnose
from core.checking.matching import UNSEEN, match
from core.checking.recorder import RECORDER_NAME, recorder_source
from core.checking.report import Check, Fault, Weights
from core.checking.trace import MAX_TRACE_BYTES, Trace, read_trace
from core.errors import Refusal
from core.settings.mistakes import NOTES
from core.settings.notation import listed

from . import display, exports, links, state, text, uploads, views, waiting

WORKING_COPIES = 10  # of a trace's size, at most, while it is checked
_ICONS = {"correct": "check_circle", "faulty": "bug_report", "unexplained": "help"}
_IN_NOTEBOOK = "import polelab_recorder\n\npolelab_recorder.record_notebook()"


def _take(files: uploads.Files) -> None:
    [(name, data)] = files
    uploads.keep("trace", name, read_trace(data))


def _own() -> Check | None:
    """The diagnosis of the visitor's trace, which then takes its place. Until then the page ends here."""
    upload = state.lab().uploads.get("trace")
    if upload and isinstance(upload.content, Trace):
        size = waiting.Size(working_bytes=WORKING_COPIES * upload.size)
        try:
            found = waiting.obtain(diagnose, upload.content, doing="Checking the trace", size=size)
        except Refusal as error:
            text.error(f"{upload.name}: {error}")
            found = None
        if not found:
            uploads.close_button("trace")
            st.stop()
        uploads.keep("trace", upload.name, found)
    return uploads.kept("trace")


@cache
def _example() -> Check:
    return diagnose(read_trace(EXAMPLE.with_suffix(".trace")))


def _fault(fault: Fault, entry: dict[str, str]) -> None:
    with st.container(border=True):
        st.markdown(f"**{fault.mistake.title}** · {text.plain(fault.place)}")
        if fault.code:
            st.code(fault.code, "python", wrap_lines=True)
        st.markdown(text.plain(f"{fault.what} {fault.mistake.why}"))
        st.markdown(f"**Fix.** {text.plain(fault.mistake.fix)}")
        st.page_link(
            "pages/mistakes.py", label="See what it does", icon=":material/bug_report:", query_params=entry
        )


def _picture(weights: Weights) -> None:
    display.show(given_and_due(weights))
    assumed = " No γ could be recovered, so the bars use 0.99." * weights.is_assumed
    st.caption(
        "Where the policy's loss is right, each dot sits at the end of its bar. "
        f"The recorder's rewards are noise, since constant ones hide mistakes.{assumed}"
    )


def _findings(result: Check) -> None:
    for fault in result.faults:
        _fault(fault, result.entry(fault))
    rows = [(":green[:material/check:]", sentence) for sentence in result.confirmed]
    rows += [(":orange[:material/question_mark:]", sentence) for sentence in result.unconfirmed]
    rows += [(":gray[:material/info:]", NOTES[note]) for note in result.notes]
    st.markdown("  \n".join(f"{icon} {text.plain(sentence)}" for icon, sentence in rows))


def _train_link(result: Check) -> None:
    if not (found := match(result.method, result.notes)):
        return
    label = "Train this method without the fault" if result.faults else "Train this method on many seeds"
    link = links.write(state.Lab(page="train", config=found.config))
    st.page_link("pages/train.py", label=label, icon=":material/play_arrow:", query_params=link)
    unmatched = f"Pole Lab could not match: {listed(found.unmatched)}. " if found.unmatched else ""
    st.caption(text.plain(unmatched + UNSEEN))


def _instructions() -> None:
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**1. Record a few updates**, where your program runs. It needs no edits.")
        st.code(f"python {RECORDER_NAME} train.py", "bash", wrap_lines=True)
        with st.container(horizontal=True):
            exports.button("Download the recorder", RECORDER_NAME, recorder_source)
            with st.popover("In a hosted notebook"):
                st.markdown("Upload the recorder, restart, run your cells, and then run this one.")
                st.code(_IN_NOTEBOOK, "python")
    with right:
        st.markdown("**2. Bring the trace** that it writes.")
        limit = MAX_TRACE_BYTES // 10**6
        uploads.receive("A trace", "trace", _take, max_upload_size=limit, label_visibility="collapsed")
        st.caption("A trace holds numbers and some lines of your code. Your program never runs here.")


def pointer() -> None:
    """For a curve that looks dead: a curve cannot name the cause, and this tab can."""
    label = "Find the cause in your code"
    state.button(label, "to-your-code", lambda: views.put("tab", "your-code"), icon=":material/bug_report:")


def show() -> None:
    _instructions()
    own = _own()
    result = own or _example()
    text.verdict(f"{result.program if own else 'A worked example'}: {result.summary}", _ICONS[result.verdict])
    left, right = st.columns([3, 2], gap="large") if result.weights else (st.container(), st.container())
    with left:
        if result.weights:
            _picture(result.weights)
        _train_link(result)
    with right:
        _findings(result)
    with st.container(horizontal=True):
        if own:
            uploads.close_button("trace")
        if result.weights:
            exports.pictures(result.program)
    if not own:
        with st.expander("The example's program", icon=":material/code:"):
            st.code(EXAMPLE.read_text("utf-8"), "python", line_numbers=True)
