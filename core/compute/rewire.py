"""Replace a stage of a compiled function from outside, as `unittest.mock.patch` would in plain Python."""

import dis
from collections.abc import Callable, Mapping
from functools import cache
from types import FunctionType
from typing import Any

from numba.extending import is_jitted

from .jit import inlined, kernel


def rewiring(label: str, swaps: Mapping[Any, Any]) -> Callable[[Any], Any]:
    """What copies a kernel, so that each call to a key of `swaps`, however deep, goes to its value.

    A replacement can itself call the stage that it replaces. `label` names the copies in the cache.
    Kernels that share a stage share its copy, so it is compiled once.
    """

    @cache
    def copy(caller: Any) -> Any:
        source = caller.py_func
        read = (step.argval for step in dis.get_instructions(source) if step.opname == "LOAD_GLOBAL")
        names = (name for name in read if is_jitted(source.__globals__.get(name)))
        calls = {name: source.__globals__[name] for name in names}
        routes = {
            name: copy(callee if swaps.get(callee) in (None, caller) else swaps[callee])
            for name, callee in calls.items()
        }
        if routes == calls:
            return caller
        twin = FunctionType(source.__code__, source.__globals__ | routes, argdefs=source.__defaults__)
        twin.__qualname__ = f"{source.__qualname__}_{label}"
        return (inlined if caller.targetoptions.get("forceinline") else kernel)(twin)

    return copy
