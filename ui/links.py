"""Keeps the address bar in step with the page, so that any view can be reloaded or shared."""

from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from core.analysis.comparison import MAX_ARMS
from core.analysis.sweeps import Axis
from core.errors import Refusal
from core.settings.config import MAX_SEEDS, MAX_STEP_BUDGET, Seeds, whole_number
from core.settings.notation import nearest_preset, read_config, with_changes, write_config, write_value
from core.settings.presets import PRESETS
from core.settings.questions import QUESTIONS

from . import uploads, views
from .state import OWN_QUESTION, Lab

Link = dict[str, list[str]]
_TRACKING = ("utm_", "fbclid", "gclid")  # added by mail and chat programs
_COUNTS = {
    "compare_seeds": (2, MAX_SEEDS),
    "compare_steps": (1, MAX_STEP_BUDGET),
    "sweep_seeds": (1, MAX_SEEDS),
}
_FIELDS = {
    "compare": ("question", "pinned", "compare_seeds", "compare_steps"),
    "sweep": ("axes", "sweep_seeds"),
}


def write(lab: Lab) -> Link:
    """What the current page needs, leaving out whatever has its usual value."""
    usual, is_reference = Lab(), lab.page == "your_agent"
    values: dict[str, Any] = {}
    if config := lab.reference if is_reference else lab.config:
        base = nearest_preset(config)
        is_usual = base == "default" and config.task == usual.config.task and not is_reference
        values = ({} if is_usual else {"preset": base}) | config.changes(PRESETS[base])
    elif lab.config.task != usual.config.task:
        values = {"task": lab.config.task}
    values |= {} if is_reference else lab.seeds.model_dump(exclude_defaults=True)
    changed = [name for name in _FIELDS.get(lab.page, ()) if getattr(lab, name) != getattr(usual, name)]
    values |= {name: getattr(lab, name) for name in changed if name in _COUNTS}
    if lab.page == "mistakes":  # where it names the entry on show
        values.pop("mistake", None)
    link = {name: [write_value(value)] for name, value in values.items()}
    if {"question", "pinned"} & set(changed):
        link |= {
            "question": [lab.question] if lab.question else [],
            "pin": [write_config(each) for each in lab.pinned],
        }
    if "axes" in changed:
        link["axis"] = [str(axis) for axis in lab.axes]
    for name in views.NAMES[lab.page]:
        if word := lab.views.get(views.place(lab.page, name)):
            link[name] = [word]
    link["upload"] = uploads.on_show(lab)
    return {name: texts for name, texts in link.items() if texts}


def read(link: Link, lab: Lab) -> Lab:
    """The lab that a link describes. What it leaves out of this page's choices has its usual value."""
    pins, axes, usual = link.get("pin", []), link.get("axis", []), Lab()
    if len(pins) > MAX_ARMS or len(axes) > 2:
        raise Refusal("A link holds at most eight of pin and two of axis.")
    values: dict[str, Any] = {
        name: texts[-1]
        for name, texts in link.items()
        if name not in ("pin", "axis", "upload") and not name.startswith(_TRACKING)
    }
    fields = {name: getattr(usual, name) for name in _FIELDS.get(lab.page, ())}
    words = {views.place(lab.page, name): values.pop(name, "")[:60] for name in views.NAMES[lab.page]}
    fields["views"] = {place: word for place, word in (lab.views | words).items() if word}
    for name, (low, high) in _COUNTS.items():
        if (text := values.pop(name, None)) is not None:
            fields[name] = whole_number(
                name, int(text) if text.isdecimal() and len(text) < 20 else text, low, high
            )
    if pins:
        fields |= {"pinned": tuple(dict.fromkeys(map(read_config, pins))), "question": OWN_QUESTION}
    if axes:
        fields["axes"] = tuple(map(Axis.read, axes))
    if (question := values.pop("question", None)) is not None:
        if question not in (*QUESTIONS, OWN_QUESTION):
            raise Refusal(f"question cannot be {question!r:.60}: it should be one of {', '.join(QUESTIONS)}.")
        fields["question"] = question
    seeds = Seeds(**{name: values.pop(name) for name in Seeds.model_fields if name in values})
    base = values.pop("preset", None)
    if lab.page == "your_agent":  # where a task alone is no reference
        config = with_changes(base or "textbook", values)
        fields["reference"] = config if base or values.keys() - {"task"} else None
        if config.task != lab.config.task:
            fields["config"] = with_changes(None, {"task": config.task})
    else:
        config = with_changes(base, values)
        fields |= {"config": config, "seeds": seeds}
    notes = [*config.idle_notes(values), uploads.missing(link.get("upload", []), lab)]
    return replace(lab, **fields, notice=" ".join(filter(None, notes)))


def synchronise(lab: Lab) -> None:
    """Follow an address that the visitor has gone to, then write the current one.

    A quick second click arrives with the address from before the first, and a page switch with an
    empty one. Neither is a link to follow, unless Back or Forward led there.
    """
    shown = {name: st.query_params.get_all(name) for name in st.query_params}
    context = get_script_run_ctx()
    is_link = bool(context and context.is_history_navigation) or bool(
        shown and _key(shown) not in lab.addresses
    )
    if is_link:
        try:
            vars(lab).update(vars(read(shown, lab)), problems={})
        except Refusal as error:
            lab.problems["link"] = (
                f"The link was not used, so the sidebar's settings are shown instead. {error}"
            )
    link = write(lab)
    lab.addresses |= {_key(shown), _key(link)}
    if shown != link and not is_link:  # to respell a link would add to the browser's history
        st.query_params.from_dict(link)


def _key(link: Link) -> str:
    return repr(sorted(link.items()))
