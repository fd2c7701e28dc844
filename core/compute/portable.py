"""Plain Python functions that kernels can also call. Importing this file does not load Numba."""

from collections.abc import Callable
from typing import Any

MARKED: list[Callable[..., Any]] = []  # `jit` empties it before it compiles


def portable[Function: Callable[..., Any]](function: Function) -> Function:
    """Leave a function as it is for Python, and compile it into each kernel that calls it."""
    MARKED.append(function)
    return function
