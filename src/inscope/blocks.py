"""Working through many things a block at a time: enough to batch well, and few enough to keep memory flat."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from inscope.progress import Progress

T = TypeVar("T")


def blocks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while block := list(islice(remaining, size)):
        yield block


def reported_blocks(items: Sequence[T], size: int, stage: str, progress: Progress) -> Iterator[list[T]]:
    for number, block in enumerate(blocks(items, size)):
        progress(stage, number * size, len(items))
        yield block
    progress(stage, len(items), len(items))
