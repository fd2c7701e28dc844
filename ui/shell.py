"""What surrounds every page: navigation, the link in the address bar, and the sidebar."""

from contextvars import ContextVar
from pathlib import Path

import streamlit as st

from core.errors import Refusal

from . import display, links, sidebar, state, text, uploads, warmup

ROOT = Path(__file__).parents[1]
PAGES = {
    "train": ("Train", "show_chart"),
    "policy": ("Policy", "grid_on"),
    "evaluate": ("Evaluate", "bar_chart"),
    "compare": ("Compare", "balance"),
    "sweep": ("Sweep", "apps"),
    "gradients": ("Gradients", "scatter_plot"),
    "mistakes": ("Mistakes", "bug_report"),
    "your_agent": ("Your agent", "upload_file"),
}
_HISTORY = (ROOT / "ui" / "history.js").read_text("utf-8")
_inside = ContextVar("inside_shell", default=False)


def run() -> None:
    st.set_page_config(layout="wide", page_icon=str(ROOT / "ui" / "icon.svg"))
    st.logo(str(ROOT / "ui" / "logo.svg"), size="large", icon_image=str(ROOT / "ui" / "icon.svg"))
    pages = [
        st.Page(
            ROOT / "pages" / f"{name}.py", title=title, icon=f":material/{icon}:", default=name == "train"
        )
        for name, (title, icon) in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    name = page.url_path or "train"
    st.set_page_config(page_title=f"{page.title} · Pole Lab")

    lab = state.lab()
    if lab.page != name:
        lab.page, lab.problems, lab.notice = name, {}, ""
    state.make_pending_changes()
    uploads.take_arrivals()
    links.synchronise(lab)
    st.html(ROOT / "ui" / "style.css")
    st.container(key="history", height=1, border=False).html(
        f"<script>{_HISTORY}</script>", unsafe_allow_javascript=True
    )
    sidebar.show(lab)
    with st.container():  # always there, so that a message does not remount the charts below it
        state.show_problem("link")
        if lab.notice:
            st.warning(text.plain(lab.notice), icon=":material/link:")
    display.on_screen().clear()
    token = _inside.set(True)
    try:
        page.run()
        warmup.start(lab.config.task)
    except Refusal as error:  # how `core` refuses something, always with its cause
        text.error(error)
    finally:
        _inside.reset(token)


def enter() -> None:
    """Every page calls this first. Streamlit runs a file in pages/ without app.py when it is the
    first one opened, so then the page is run again inside the shell."""
    if not _inside.get():
        run()
        st.stop()
