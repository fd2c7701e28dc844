"""Bytes in and out, with limits and plain errors."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ..errors import Refusal

Source = str | os.PathLike[str] | bytes  # a path, or a file's contents


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn a failure to read into a refusal."""
    try:
        yield
    except Refusal:
        raise
    except (OSError, TypeError, ValueError) as error:
        raise Refusal(f"Cannot read {path!s}: {getattr(error, 'strerror', 'it is not a path')}.") from None


def read_start(path: str | os.PathLike[str], size: int) -> bytes:
    with reading(path), Path(path).open("rb") as file:
        return file.read(size)


def read_bytes(source: Source, limit: int, kind: str) -> bytes:
    """The contents of a file of at most `limit` bytes."""
    if not isinstance(source, bytes):
        source = read_start(source, limit + 1)
    if len(source) > limit:
        raise Refusal(f"The file is too large: the limit for {kind} is {limit // 10**6} MB.")
    if not source:
        raise Refusal("The file is empty.")
    return source


def is_archive_or_pickle(data: bytes) -> bool:
    """By its first bytes: PyTorch's .pt and Stable-Baselines3's .zip are both ZIPs of pickles."""
    return data.startswith((b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"))


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step, so that a crash leaves the old one or the new one whole.

    A link is followed, a file keeps its permissions, and a pipe or device is written to as it is.
    """
    check_writable(path)
    with _writing(path):
        if is_stream(path):
            _send(Path(path), data)
        else:
            _replace(Path(os.path.realpath(path)), data)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `write_atomically` would refuse, without touching it."""
    with _writing(path):
        with suppress(FileNotFoundError):
            os.stat(path)  # names what is wrong with a loop of links or an overlong name
        if is_stream(path):
            return
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise Refusal(f"Cannot write {path}: it is read-only.")
    target = Path(os.path.realpath(path))
    if (target.exists() and not target.is_file()) or not os.access(target.parent, os.W_OK):
        raise Refusal(f"Cannot write {path}: it must be a file in a folder that exists and is writable.")


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is a pipe, a terminal or the like, where writing replaces nothing."""
    if not os.path.exists(path):
        return False
    mode = os.stat(path).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode) or _descriptor(Path(path)) is not None


def _descriptor(path: Path) -> int | None:
    """The number behind a name such as /dev/stdout, even if the shell has pointed it at a file."""
    if os.path.realpath(path.parent) == os.path.realpath("/dev/fd") and path.name.isdecimal():
        return int(path.name)
    return _descriptor(path.parent / path.readlink()) if path.is_symlink() else None


@contextmanager
def _writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}.") from None


def _send(path: Path, data: bytes) -> None:
    descriptor = _descriptor(path)  # opening its name again would empty a file that is being added to
    if descriptor == 1:
        sys.stdout.flush()
    with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.write(data)


def _replace(target: Path, data: bytes) -> None:
    draft = target.parent / f".{uuid4().hex}.tmp"
    mode = 0o600 if target.exists() else 0o666  # private until it has the old file's permissions
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if target.exists():
                _copy_permissions(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        if os.path.exists(draft):
            draft.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """As far as is allowed: only root can give a file away, and some file systems have no modes."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)  # with any access list; writing then brings the date up to now
