"""What one visitor has chosen. It lives in their session, and nobody else can reach it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import streamlit as st

from core.analysis.sweeps import FIRST_AXES, Axis
from core.errors import Refusal
from core.settings.config import COMPARE_SEEDS, COMPARE_STEPS, SWEEP_SEEDS, Config, Seeds
from core.settings.presets import PRESETS

from . import text

OWN_QUESTION = "own"


class Upload(NamedTuple):
    name: str
    content: Any
    size: int  # the bytes that it holds


@dataclass
class Lab:
    # These are carried by links.
    config: Config = PRESETS["default"]
    seeds: Seeds = field(default_factory=Seeds)
    question: str | None = None  # or the first about the sidebar's task
    pinned: tuple[Config, ...] = ()
    compare_seeds: int = COMPARE_SEEDS
    compare_steps: int = COMPARE_STEPS
    axes: tuple[Axis, ...] = FIRST_AXES
    sweep_seeds: int = SWEEP_SEEDS
    reference: Config | None = None  # the code that a visitor says made their curves
    views: dict[tuple[str, str], str] = field(default_factory=dict)  # see `views.py`

    # These are not.
    page: str = ""
    addresses: set[str] = field(default_factory=set)  # that this visit has been at
    problems: dict[str, str] = field(default_factory=dict)  # by the key of the control that caused each
    notice: str = ""  # about the link that was followed
    uploads: dict[str, Upload] = field(default_factory=dict)  # by kind
    use_own_policy: bool = False
    renewals: Counter[str] = field(default_factory=Counter)  # how often each widget has been replaced
    pending: list[tuple[str, Callable[[], object]]] = field(default_factory=list)


def lab() -> Lab:
    if "lab" not in st.session_state:
        st.session_state["lab"] = Lab()
    return st.session_state["lab"]


def attempt(key: str, change: Callable[[], object]) -> None:
    """Make a change, or leave everything as it is and note why not, for `show_problem`."""
    lab().problems, lab().notice = {}, ""
    try:
        change()
    except Refusal as error:
        lab().problems[key] = str(error)


def show_problem(key: str) -> None:
    if problem := lab().problems.get(key):
        text.error(problem)


def widget_key(key: str) -> str:
    return f"{key}-{count}" if (count := lab().renewals[key]) else key


def bound(
    widget: Callable[..., Any],
    label: Any,
    key: str,
    value: Any,
    apply: Callable[[Any], object],
    **options: Any,
) -> Any:
    """Show a widget that always mirrors `value`, and hands any new value to `apply`.

    When something else changes the value, the widget is replaced. A browser sends every widget's
    value with each click, so a quick second click would otherwise bring the old value back.
    """
    if st.session_state.get(widget_key(key), value) != value:
        lab().renewals[key] += 1
    current = widget_key(key)
    if widget.__name__ == "selectbox":
        options["index"] = None if value is None else list(options["options"]).index(value)
    else:
        options["default" if widget.__name__ in ("segmented_control", "tabs", "multiselect") else "value"] = (
            value
        )
    shown = widget(
        label,
        key=current,
        on_change=lambda: attempt(key, lambda: apply(st.session_state[current])),
        **options,
    )
    show_problem(key)
    return shown


def button(label: str, key: str, change: Callable[[], object], **options: Any) -> None:
    """Its change is made after those of other widgets, which a slow connection may bring with it."""
    st.button(label, key=key, on_click=lambda: lab().pending.append((key, change)), **options)


def make_pending_changes() -> None:
    while lab().pending:
        attempt(*lab().pending.pop(0))


def setter(name: str) -> Callable[[Any], None]:
    return lambda value: setattr(lab(), name, value)
