"""Controls that choose what a page shows of its result. Links carry each one, by its name here."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from core.settings.notation import write_value

from . import state, text

NAMES = {
    "train": ("clock", "log", "only", "checkpoint"),
    "policy": ("seed", "checkpoint", "tab", "across", "up", "held", "everywhere", "classical", "cell"),
    "evaluate": ("seed", "checkpoint", "horizon", "tab", "actions", "episode", "change"),
    "compare": ("measure",),
    "sweep": ("measure",),
    "gradients": ("seed", "checkpoint", "tab", "batch", "lambda", "episode"),
    "mistakes": ("mistake",),
    "your_agent": ("tab",),
}


def place(page: str, name: str) -> tuple[str, str]:
    """Its key in `Lab.views`. The seed follows a visitor from page to page."""
    return "" if name == "seed" else page, name


def get(name: str) -> str | None:
    return state.lab().views.get(place(state.lab().page, name))


def put(name: str, value: str | None) -> None:
    lab = state.lab()
    lab.views.pop(place(lab.page, name), None)
    if value is not None:
        lab.views[place(lab.page, name)] = value


def _word(option: object) -> str:
    return re.sub(r"[^\w.-]+", "-", write_value(option).lower())


def chosen[Option](name: str, options: Iterable[Option], default: Option) -> Option:
    return {_word(option): option for option in options}.get(get(name) or "", default)


def choose[Option](
    widget: Callable[..., Any], label: str, name: str, options: Iterable[Option], default: Option, **more: Any
) -> Option:
    """Show a widget that picks one of `options`, and give the one that is picked."""
    options = list(options)
    value = chosen(name, options, default)
    if widget.__name__ != "toggle":
        more["options"] = options
    if widget.__name__ == "segmented_control":
        more["required"] = True
    key = "-".join(filter(None, place(state.lab().page, name)))
    state.bound(
        widget, label, key, value, lambda new: put(name, None if new == default else _word(new)), **more
    )
    if (wanted := get(name)) and wanted != _word(value):
        st.caption(text.plain(f"There is no {name} {wanted:.30} here."), width="content")
    return value


def switch(label: str, name: str, default: bool = False, **more: Any) -> bool:
    return choose(st.toggle, label, name, (False, True), default, **more)


def tabs(views: dict[str, Callable[[], None]]) -> None:
    """Only the open one is computed."""
    first = next(iter(views))
    value = chosen("tab", views, first)
    key = f"{state.lab().page}-tab"
    boxes = state.bound(
        st.tabs, list(views), key, value, lambda new: put("tab", None if new == first else _word(new))
    )
    with boxes[list(views).index(value)]:
        views[value]()
