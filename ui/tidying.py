"""Give memory back after visitors leave. Streamlit, Python and the allocator each do so only when busy."""

import asyncio
import ctypes
import gc
import platform
from contextlib import suppress
from typing import Any

import pyarrow
import streamlit as st

from .jobs import BOARD, RUNS

_TIMERS: list[asyncio.TimerHandle] = []


def schedule(grace: float) -> None:
    """Tidy when a reload would have come back, and again when Streamlit has given the visit up."""
    with suppress(RuntimeError):  # only a real disconnection is reported on the server's event loop
        loop = asyncio.get_running_loop()
        for timer in _TIMERS:
            timer.cancel()
        delays = grace, st.get_option("server.disconnectedSessionTTL")
        _TIMERS[:] = [loop.call_later(delay + 1, _tidy) for delay in delays]


def _tidy() -> None:
    runtime: Any = st.runtime.get_instance()
    runtime._session_mgr._session_storage._cache.expire()
    if BOARD.is_deserted:
        BOARD.drop_quick_results()
        RUNS.clear()
    for _ in range(2):  # a visit lets go of its downloads only as it is collected
        gc.collect()
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
