"""Ask for a result from a page: start it, show its progress, and let it be stopped and continued."""

import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import uuid4

import streamlit as st

from core.analysis import trials
from core.checking.trace import Trace
from core.compute.jit import is_compiling
from core.errors import Refusal
from core.experiments import cost
from core.experiments.experiment import Checkpoint, Experiment
from core.experiments.memo import weigh
from core.experiments.policy import Policy
from core.experiments.training import SEEDS_TOGETHER
from core.settings.config import Config

from . import text, tidying
from .jobs import BOARD, RUNS, TRIALS, Job

SMALL_SECONDS = 4.0  # a job that should take longer waits for a click
PATIENCE_SECONDS = 0.8  # a job that ends this soon needs no progress bar
CROWDED_POLL_SECONDS = 1.0
GRACE_SECONDS = 20.0  # that a job runs on for after a reload, or a setting that was changed by mistake


class Size(NamedTuple):
    seconds: float = 0.0
    bytes: int = 200_000
    working_bytes: int = 0


def training_size(config: Config, seeds: range) -> Size:
    """What it takes to train and keep these runs. Past a limit, it raises instead."""
    cost.check_size([(config, len(seeds))], kept=len(seeds))
    new = len(seeds) - len(RUNS.recall(config, seeds))
    working = min(new, SEEDS_TOGETHER) * cost.working_bytes(config)
    return Size(cost.wall_seconds(config, new) if new else 0, len(seeds) * cost.run_bytes(config), working)


def trials_size(jobs: list[trials.Job]) -> Size:
    """What it takes to train each configuration's seeds, a few at a time, and keep their summaries."""
    new = [(config, len(seeds) - len(TRIALS.recall(config, seeds))) for config, seeds in jobs]
    seconds = sum(count * cost.run_seconds(config) for config, count in new) / cost.CORES
    working = cost.CORES * max(cost.working_bytes(config) + cost.run_bytes(config) for config, _ in jobs)
    return Size(seconds, 10**5 + 2000 * sum(len(seeds) for _, seeds in jobs), working)


@dataclass
class _Ticket:
    """One visitor's side of a job."""

    key: Hashable
    approved: bool = False
    stopped: bool = False
    so_far: Any = None


def _leave(visitor: str) -> None:
    BOARD.leave(visitor, GRACE_SECONDS)
    tidying.schedule(GRACE_SECONDS)


@st.cache_resource(scope="session", show_spinner=False, on_release=_leave)
def _visitor() -> str:
    return uuid4().hex


def reserve(what: str, size: int) -> None:
    BOARD.reserve((_visitor(), what), size)


def _key_part(argument: Any) -> Hashable:
    """Large things count by identity, and the key must not keep them alive."""
    if isinstance(argument, Experiment | Checkpoint | Policy | Trace):
        return weakref.ref(argument)
    return tuple(argument.items()) if isinstance(argument, dict) else argument


def obtain[Result](
    function: Callable[..., Result],
    *arguments: Any,
    doing: str,
    size: Size = Size(),  # noqa: B008 - a tuple
    button: str = "Run",
    unasked_seconds: float = SMALL_SECONDS,
    preview: Callable[[Result], None] | None = None,
    placeholder: Callable[[], None] | None = None,
    **options: Any,
) -> Result | None:
    """`function(*arguments, **options, watch=...)`, or None while there is nothing to show for it.

    After Stop it gives the result so far, if the function has one. `doing` describes the work,
    and names the view: a new job for a view replaces its last one. `placeholder` is drawn while compiling.
    """
    key, holder = (function, *map(_key_part, (*arguments, options))), (_visitor(), doing)
    tickets: dict[str, _Ticket] = st.session_state.setdefault("tickets", {})
    ticket, known, is_long = tickets.get(doing), BOARD.find(key), size.seconds > SMALL_SECONDS
    if ticket is None or ticket.key != key:
        BOARD.release(holder, GRACE_SECONDS if ticket and ticket.approved else 0.0)
        BOARD.reserve(holder, 0)
        ticket = tickets[doing] = _Ticket(key)
        if known and known.is_paused:
            ticket.stopped, ticket.so_far = True, known.so_far

    def start() -> None:
        tickets[doing] = _Ticket(key, approved=True)
        BOARD.reserve(holder, 0)

    with st.container():
        if ticket.stopped:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(
                    "Continue", f"start-{doing}", on_click=start, type="primary", icon=":material/play_arrow:"
                )
                st.warning(
                    "Stopped." + " What is shown is partial." * bool(ticket.so_far), icon=":material/pause:"
                )
            return ticket.so_far
        if size.seconds > unasked_seconds and not ticket.approved and not known:
            st.info(f"This is a larger job: about {text.duration(size.seconds)}.", icon=":material/timer:")
            st.button(button, f"start-{doing}", on_click=start, type="primary", icon=":material/play_arrow:")
            return None

        def claim() -> Job:
            work = lambda watch: function(*arguments, **options, watch=watch)  # noqa: E731
            return BOARD.claim(holder, key, work, size.bytes, size.working_bytes, is_long)

        job = claim()
        # A job that was cancelled in the meantime holds half a result, which must not pass for whole.
        if job.is_done(PATIENCE_SECONDS) and not job.watch.stopped:
            st.empty()  # or the progress bar would stay until the rest of the page is ready
            return job.future.result()
        _follow(claim, ticket, doing, preview, placeholder)
    return None


def require[Result](function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Like `obtain`, for a result without which the rest of the page cannot be drawn."""
    result = obtain(function, *arguments, **options)
    if result is None:
        st.stop()
    return result


@st.fragment(run_every=0.4)
def _follow(
    claim: Callable[[], Job],
    ticket: _Ticket,
    doing: str,
    preview: Callable[[Any], None] | None,
    placeholder: Callable[[], None] | None,
) -> None:
    if ticket.stopped:  # a poll that was already on its way must not start it again
        st.rerun()
    job = claim()  # again, since a dropped connection lets go of it
    if job.is_done():
        st.rerun()
    fraction, seconds_left = job.watch.fraction, job.seconds_left
    if is_compiling():
        job.restart_clock()
        status = "Compiling for this computer. It happens once, and takes up to about 10 s."
    else:
        left = "" if seconds_left is None else f", about {text.duration(seconds_left)} left"
        status = f"{doing}: {fraction:.0%}{left}"
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        # On the left, where the toolbar of a chart below cannot cover it.
        is_stopping = st.button("Stop", key=f"stop-{doing}", icon=":material/stop:")
        st.progress(fraction, status)
        if is_stopping:
            BOARD.release((_visitor(), doing), keep=True)
            ticket.stopped, ticket.so_far = True, job.so_far or job.watch.so_far()
            with suppress(Refusal):  # what was learned is kept even on a full server
                reserve(doing, weigh(ticket.so_far))
            st.rerun()
    if BOARD.is_crowded:  # drawing and polling hold the GIL, and would take most of the jobs' time
        if job.is_done(CROWDED_POLL_SECONDS):
            st.rerun()
    elif preview and (so_far := job.watch.so_far()):
        preview(so_far)
    elif placeholder and is_compiling():
        placeholder()
