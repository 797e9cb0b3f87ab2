"""Batching a stream whose items may come slowly."""

import threading
from collections.abc import Iterable, Iterator
from queue import Queue
from typing import TypeVar

T = TypeVar("T")


def available_blocks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield the items that have arrived, up to `size` at a time, without waiting for a block to fill.

    A thread reads ahead while the caller works, so a fast source gives full blocks. The thread may stay
    blocked in a read until the process exits, so `items` must open a stream that nothing else closes.
    """
    queue: Queue[list[T]] = Queue(size)  # holds one item in each list, and then an empty list at the end
    errors: list[BaseException] = []

    def read_ahead() -> None:
        try:
            for item in items:
                queue.put([item])
        except BaseException as error:
            errors.append(error)
        queue.put([])

    threading.Thread(target=read_ahead, daemon=True).start()
    block: list[T] = []
    while arrived := queue.get():
        block += arrived
        if len(block) == size or queue.empty():
            yield block
            block = []
    if block:
        yield block
    if errors:
        raise errors[0]
