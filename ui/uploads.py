"""A visitor's own files. They stay in that visitor's session, and count against the server's memory."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core.errors import Refusal
from core.experiments.memo import weigh
from core.settings.notation import listed

from . import state, text, waiting
from .state import Lab, Upload

Files = list[tuple[str, bytes]]
KINDS = {"experiment": "a saved experiment", "policy": "a policy", "logs": "logs", "trace": "a trace"}
OLD_ZONES = 3


def receive(label: str, kind: str, take: Callable[[Files], object], **options: Any) -> None:
    """A drop zone that hands its files' names and bytes to `take`, and empties itself.

    Only a new widget is empty. The last few stay, hidden, since a file may still be on its way to one.
    """
    newest = state.lab().renewals[kind]
    with st.container(key=f"drop-zone-{kind}"):
        for count in range(newest + 1):
            if count < newest - OLD_ZONES:
                st.empty()  # so that the others keep their places, and the browser their state
            else:
                key = f"{kind}-{count}"
                st.file_uploader(label, key=key, on_change=_arrive, args=(kind, key, take), **options)
    state.show_problem(kind)


def _arrive(kind: str, key: str, take: Callable[[Files], object]) -> None:
    lab, given, arrivals = state.lab(), st.session_state[key], _arrivals()
    files = given if isinstance(given, list) else [given]
    if files := [file for file in files if isinstance(file, UploadedFile)]:
        lab.renewals[kind] += 1
        arrivals.append((kind, partial(_named, take, [(file.name, file.getvalue()) for file in files])))
    if context := get_script_run_ctx():  # Streamlit would keep them until the visit ends
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
            file.truncate(0)


def _arrivals() -> list[tuple[str, Callable[[], None]]]:
    return st.session_state.setdefault("arrivals", [])


def take_arrivals() -> None:
    """Any click cuts a run short, and another file is one. A file that was being read then waits here."""
    for arrival in list(arrivals := _arrivals()):
        try:
            state.attempt(*arrival)
        except Exception:  # which being cut short is not
            arrivals.clear()
            raise
        arrivals[:] = [other for other in arrivals if other is not arrival]
    _recount()


def _named(take: Callable[[Files], object], files: Files) -> None:
    try:
        take(files)
    except Refusal as error:
        raise Refusal(f"{files[0][0]}: {error}" if len(files) == 1 else str(error)) from None


def keep(kind: str, name: str, content: object, hidden_bytes: int = 0) -> None:
    """Hold on to what was made of a file, in place of the last one of its kind."""
    uploads = state.lab().uploads | {kind: Upload(name, content, weigh(content) + hidden_bytes)}
    _reserve(uploads)
    state.lab().uploads = uploads


def _reserve(uploads: dict[str, Upload]) -> None:
    waiting.reserve("uploads", sum(upload.size for upload in uploads.values()))


def kept(kind: str) -> Any:
    upload = state.lab().uploads.get(kind)
    return upload.content if upload else None


def close(kind: str) -> None:
    state.lab().uploads.pop(kind, None)
    _recount()


def close_button(kind: str) -> None:
    label = f"Close {text.plain(state.lab().uploads[kind].name)}"
    state.button(label, f"close-{kind}", partial(close, kind), icon=":material/close:")


def _recount() -> None:
    """A dropped connection gives up a visitor's memory, but their files are still here."""
    with suppress(Refusal):
        _reserve(state.lab().uploads)


def opened_experiment(lab: Lab) -> Any:
    """The experiment from a file, while the sidebar still describes it."""
    experiment, seeds = lab.uploads["experiment"].content if "experiment" in lab.uploads else (None, None)
    return experiment if experiment and (experiment.config, seeds) == (lab.config, lab.seeds) else None


def on_show(lab: Lab) -> list[str]:
    """The kinds that the current page shows. Its link names them, so that a reload can say what it lost."""
    if lab.page == "your_agent":
        return [kind for kind in lab.uploads if kind != "experiment"]
    if lab.page in ("policy", "evaluate") and lab.use_own_policy and "policy" in lab.uploads:
        return ["policy"]
    return ["experiment"] * (lab.page not in ("compare", "sweep") and bool(opened_experiment(lab)))


def missing(kinds: list[str], lab: Lab) -> str:
    """A notice of the uploads that a link names and this visit lacks. It is empty if there are none."""
    if not (lost := [name for kind, name in KINDS.items() if kind in kinds and kind not in lab.uploads]):
        return ""
    return (
        f"This page showed {listed(lost)} from an upload. A link holds no files, and a reload closes them, "
        "so upload yours again."
    )
