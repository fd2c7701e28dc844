"""Words on the page."""

import re
from collections.abc import Iterable

import streamlit as st

from core.analysis.statistics import Estimate
from core.settings.config import Config
from core.settings.mistakes import MISTAKES
from core.settings.notation import listed


def plain(text: object) -> str:
    """Markdown that shows exactly this text. Anything that came from a user goes through here."""
    # Addresses and :shortcodes: are found after unescaping, so an invisible joiner breaks them up.
    joined = re.sub(r"(?i)([:@]|www)(?=\S)", "\\1\u2060", " ".join(str(text).split()))
    return re.sub(r"([!-/:-@\[-`{-~])", lambda m: m[1] if m[1] in ",;'\"=%?" else "\\" + m[1], joined)


def error(message: object) -> None:
    st.error(plain(message), icon=":material/error:")


def heading(question: str, guide: str) -> None:
    st.title(question, anchor=False)
    st.caption(guide)


def verdict(sentence: str, icon: str) -> None:
    """A page's answer to its question."""
    st.info(plain(sentence), icon=f":material/{icon}:")


def mistake_warning(configs: Iterable[Config], more: str = "") -> None:
    """Say that some or all of what is shown was broken on purpose."""
    made = [config.active_mistake for config in configs]
    if titles := [MISTAKES[each].title for each in dict.fromkeys(made) if each]:
        which = listed(f"“{title}”" for title in titles) if len(titles) < 4 else f"{len(titles)} kinds"
        words = f"{'These' if all(made) else 'Some of these'} runs make a mistake on purpose: {which}. {more}"
        st.warning(plain(words), icon=":material/bug_report:")


def estimate(label: str, value: Estimate, form: str = ",.0f", help: str | None = None) -> None:
    """A figure with its 95% interval beneath it."""
    number, interval = value.parts(form)
    figure(
        label, number, f"95%: {interval}" if interval[-1:].isdigit() or "%" in interval else interval, help
    )


def figure(label: str, value: str, note: str, help: str | None = None) -> None:
    st.metric(label, value, plain(note) or None, delta_color="off", delta_arrow="off", border=True, help=help)


def duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
