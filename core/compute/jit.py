"""The one place that configures Numba."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, cast

import numba
from llvmlite import binding
from numba import extending, types
from numba.core import event, registry
from numba.core.caching import NullCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import make_concrete_template

from . import head_start
from .cache import Cache, CalledCache
from .pipeline import Called, Entry, Inlined
from .portable import MARKED

Types = tuple[Any, ...]
numba_config: Any = numba.config
_Dispatcher: Any = registry.CPUDispatcher
# An intrinsic is defined with an extra first argument that its callers do not pass.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

_OPTIONS = {
    "nopython": True,
    "nogil": True,  # seeds run on plain threads
    "fastmath": {"contract"},  # fuse multiply and add, but keep NaN and the order of sums
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels allocate nothing, so they can skip reference counting
}


class _Kernel(_Dispatcher):
    """A function that is compiled as an `Entry` when Python calls it, and as a part when a kernel does."""

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        options = _OPTIONS | {"forceinline": inline}
        super().__init__(function, targetoptions=options, pipeline_class=Entry)
        self._cache = Cache(function)
        steps = Inlined if inline else Called
        self._part_compiler = type(self._compiler)(function, self.targetdescr, options, {}, steps)
        self._parts: dict[Types, Any] = {}

    def compile(self, signature: Any) -> Any:
        """Compiling makes millions of objects that stay, so looking for garbage would waste a tenth of it."""
        head_start.wait()
        with global_compiler_lock, ExitStack() as afterwards:
            if gc.isenabled():
                afterwards.callback(gc.enable)
                gc.disable()
            _admit_portable()
            return super().compile(signature)

    def part(self, arguments: Types) -> Any:
        if arguments not in self._parts:
            cache = NullCache() if self.targetoptions["forceinline"] else CalledCache(self.py_func)
            if not (part := cache.load_overload(arguments, self.targetctx)):
                cache.save_overload(arguments, part := self._part_compiler.compile(arguments, None))
            self._parts[arguments] = part
            self.targetctx.insert_user_function(part.fndesc, part.fndesc, [part.library])
        return self._parts[arguments]

    def get_call_template(self, arguments: Types, named: Any) -> Any:
        """Numba asks this when it meets a call in compiled code."""
        parameters, arguments = self._compiler.fold_argument_types(arguments, named)
        part = self.part(tuple(map(types.unliteral, arguments)))  # one version serves every constant
        return make_concrete_template(self.__name__, self, [part.signature]), parameters, arguments, {}

    def get_overload(self, arguments: Types) -> Any:
        return self.part(tuple(arguments)).fndesc


class _Dispatched(_Kernel):
    def part(self, arguments: Types) -> Any:
        chosen = getattr(sys.modules[arguments[0].instance_class.__module__], self.__name__)
        return _ADMITTED.get(chosen, chosen).part(arguments)


_ADMITTED: dict[Callable[..., Any], _Kernel] = {}


def _admit(function: Callable[..., Any], stand_in: _Kernel) -> None:
    """Where a kernel calls this plain function, compile a call to `stand_in`."""
    _ADMITTED[function] = stand_in
    stand_in.typingctx.insert_global(function, types.Dispatcher(stand_in))


def _admit_portable() -> None:
    """Let kernels call the functions that have been marked `portable`."""
    while MARKED:
        function = MARKED.pop()
        _admit(function, _Kernel(function, inline=True))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on its first call. Its caller provides every array."""
    return cast(Function, _Kernel(function, inline=False))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function into the body of each kernel that calls it."""
    return cast(Function, _Kernel(function, inline=True))


def dispatched[Function: Callable[..., Any]](declaration: Function) -> Function:
    """In a kernel, stand for the function of this name in the file that defines the first argument's
    class, a NamedTuple. The choice is made while compiling, so no other file's version is compiled."""
    _admit(declaration, _Dispatched(declaration, inline=True))
    return declaration


class _Compilations(event.Listener):
    under_way = 0

    def on_start(self, event: Any) -> None:
        self.under_way += 1

    def on_end(self, event: Any) -> None:
        self.under_way -= 1


_COMPILATIONS = _Compilations()
event.register("numba:compile", _COMPILATIONS)


def is_compiling() -> bool:
    """Whether anything is being compiled, so that a wait can be explained."""
    return _COMPILATIONS.under_way > 0 or head_start.is_under_way()


def _pause_compiler() -> None:
    global_compiler_lock.acquire()
    binding.ffi.lib._lock.__enter__()


def _resume_compiler() -> None:
    binding.ffi.lib._lock.__exit__()
    global_compiler_lock.release()


# A child forked during a compilation would inherit its locks, but not the thread that frees them.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_compiler, after_in_parent=_resume_compiler, after_in_child=_resume_compiler
    )
