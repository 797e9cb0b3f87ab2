"""Small helpers that every layer uses."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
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
    """Whether this process saves and prints. Under `accelerate launch`, several run the same command."""
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write a file atomically. The yielded path replaces `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise InscopeError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        if partial.exists():
            partial.unlink()
