"""Let a kernel call Python. The function travels as an address, so that the kernel can be cached."""

import ctypes
from collections.abc import Callable, Generator
from typing import Any

from llvmlite import ir
from numba import types

from .jit import intrinsic

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Callback:
    """A function of one integer. An exception cannot pass through compiled code, so it waits in `error`."""

    def __init__(self, function: Callable[[int], None]) -> None:
        self.error: BaseException | None = None
        self._calls = self._serve(function)
        next(self._calls)
        self._pointer = _SIGNATURE(self._calls.send)
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value

    def _serve(self, function: Callable[[int], None]) -> Generator[bool, int]:
        """A generator resumes inside its `try`, so it also catches a Ctrl-C that came during the kernel."""
        try:
            while True:
                function((yield True))
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error
        yield False


@intrinsic
def call(_: Any, address: Any, argument: Any) -> Any:
    """Call a `Callback`. The result is 0 if it raised; the kernel should then end, and not call again."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.IntType(64)
        function = builder.inttoptr(arguments[0], ir.FunctionType(whole, [whole]).as_pointer())
        return builder.call(function, [arguments[1]])

    return types.int64(types.int64, types.int64), generate
