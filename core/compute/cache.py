"""Compiled code on disk. Whatever happens to these files, the worst result is compiling again.

Numba's own cache runs damaged machine code, raises on a full disk, and numbers its files through
an index that two processes can disagree about. These classes replace only where and how it stores.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import llvmlite
import numba
from numba.core import caching
from platformdirs import user_cache_dir

from . import pipeline

numba_config: Any = numba.config


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def holds_kernels(source: Path) -> bool:
    return source.parent.name == "compute" or bool(
        re.search(rb"(?m)^@(kernel|inlined|portable|dispatched)\b", source.read_bytes())
    )


def _folder() -> Path:
    """A folder of its own for each version of the kernels' sources and each import name.

    Numba notices only a change in a function's own file, not in its callees', and code
    cached as `core` crashes when it is loaded as `polelab.core`.
    """
    setup = f"{__name__} {numba.__version__} {llvmlite.__version__} {numba_config.BOUNDSCHECK}"
    sources = sorted(filter(holds_kernels, Path(__file__).parents[1].rglob("*.py")))
    version = _checksum(b"".join([setup.encode(), *map(Path.read_bytes, sources)])).hex()[:16]
    try:
        return Path(numba_config.CACHE_DIR or user_cache_dir("polelab")) / version
    except RuntimeError:  # a user without a home, as in some containers, has nowhere to keep it
        return Path(os.devnull) / version


FOLDER = _folder()
KEPT_DAYS = 14  # without use. Until then, another installed version may still want its folder.


@cache
def _prune() -> None:
    """Mark this version's folder as used, and delete old ones that hold nothing but compiled code."""
    with suppress(OSError):
        os.utime(FOLDER)
    for folder in FOLDER.parent.glob("[0-9a-f]" * len(FOLDER.name)):
        with suppress(OSError):  # another process may be doing the same
            is_old = time.time() - folder.stat().st_mtime > KEPT_DAYS * 86_400
            if is_old and all(
                re.search(r"\.(nb[ci]|ready)(\.tmp\.\w+)?$", name) for name in os.listdir(folder)
            ):
                shutil.rmtree(folder)


class _Locator(caching.UserProvidedCacheLocator):
    """Always `FOLDER`, since the places that Numba falls back on would keep stale code."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_Locator":
        return cls(function, source)

    def get_cache_path(self) -> str:
        return str(FOLDER)


class _Format(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012

    def reduce(self, result: Any) -> Any:
        """With the code that it calls, so that no file depends on another."""
        return result.library.callees, super().reduce(result)

    def rebuild(self, context: Any, saved: Any) -> Any:
        callees, own = saved
        pipeline.load(callees, context.codegen())
        return super().rebuild(context, own)


class _CalledFormat(_Format):
    def get_filename_base(self, *arguments: Any) -> str:
        return "called-" + super().get_filename_base(*arguments)

    def reduce(self, result: Any) -> Any:
        result.fndesc.typemap = result.fndesc.calltypes = None  # which may not pickle
        return result.library.callees, result.fndesc, result.signature

    def rebuild(self, context: Any, saved: Any) -> Any:
        callees, description, signature = saved
        library = pipeline.restored(callees, context.codegen())
        return SimpleNamespace(library=library, fndesc=description, signature=signature)


class _Files(caching.IndexDataCacheFile):
    """A file for each signature and CPU, named after them, that ends in its own checksum."""

    def _name(self, key: Any) -> str:
        return self._data_name(int.from_bytes(_checksum(repr((self._source_stamp, key)).encode())[:8]))

    def _dump(self, entry: Any) -> bytes:
        data: bytes = super()._dump(entry)
        return data + _checksum(data)

    def save(self, key: Any, code: Any) -> None:
        self._save_data(self._name(key), (key, code))

    def load(self, key: Any) -> Any:
        name = self._name(key)
        data = Path(self._data_path(name)).read_bytes()
        if data[-32:] != _checksum(data[:-32]):
            return None
        saved_key, code = self._load_data(name)
        return code if saved_key == key else None  # two types can print alike


class Cache(caching.FunctionCache):
    """One function's compiled code."""

    _impl_class = _Format

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(str(FOLDER), self._impl.filename_base, stamp)

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it needs for compiling, which takes longer than the loading."""
        with suppress(OSError):
            _prune()
        with suppress(OSError):
            return self._load_overload(signature, context)


class CalledCache(Cache):
    """The code that other kernels call, so that another process need not compile it again."""

    _impl_class = _CalledFormat
