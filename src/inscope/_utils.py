"""Small helpers that every layer uses."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

from inscope.errors import InscopeError

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""A callback for long-running work. It gets the stage's name, the units done and the units in all."""


def silent(stage: str, done: int, total: int) -> None:
    """A progress callback that reports nothing."""


def blocks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while block := list(islice(remaining, size)):
        yield block


def reported_blocks(items: Sequence[T], size: int, stage: str, progress: Progress) -> Iterator[list[T]]:
    for number, block in enumerate(blocks(items, size)):
        progress(stage, number * size, len(items))
        yield block
    progress(stage, len(items), len(items))


def digest(content: bytes, length: int = 16) -> str:
    """The first hexadecimal digits of the content's SHA-256."""
    return hashlib.sha256(content).hexdigest()[:length]


def fingerprint(value: object) -> str:
    """A short digest of a value's `repr`, for use as a cache key."""
    return digest(repr(value).encode(), 12)


def is_main_process() -> bool:
    """Whether this process saves and prints. Under a launcher, several run the same command."""
    return os.environ.get("RANK", "0") == "0"


def real_path(path: Path) -> Path:
    """Resolve symlinks. A loop fails on use with an OSError, where `Path.resolve` raises a RuntimeError."""
    return Path(os.path.realpath(path))


def owner_only(path: str, flags: int) -> int:
    """An opener for files of messages, which are personal data: a new one is readable by its owner alone."""
    return os.open(path, flags, 0o600)


def copy_owner(source: Path, target: Path) -> None:
    """Give `target` the group and owner of `source`, as far as this user and file system allow."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(target, -1, source.stat().st_gid)  # first, since only root may change the owner
            os.chown(target, source.stat().st_uid, -1)


@contextmanager
def staged(partial: Path, path: Path, permissions_of: Path) -> Iterator[None]:
    """Rename `partial` to `path` if the block succeeds, and delete it otherwise.

    If `permissions_of` exists, the new file is private while it is written, and then takes its mode and owner.
    """
    inherits = permissions_of.exists()
    try:
        partial.unlink(missing_ok=True)  # a killed process may have left one, with other permissions
        partial.touch(0o600 if inherits else 0o666)
        yield
        if inherits:
            with suppress(OSError):  # some file systems have no modes
                shutil.copymode(permissions_of, partial)
            copy_owner(permissions_of, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write a file atomically. The yielded path replaces `path` only if the block succeeds.

    An existing file keeps its mode and owner, and a symlink keeps pointing to it.
    """
    target = real_path(path)
    partial = target.parent / f".{target.name}.{os.getpid()}.partial"
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must be written to, not replaced
            yield path
        else:
            with staged(partial, target, permissions_of=target):
                yield partial
    except OSError as error:
        raise InscopeError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
