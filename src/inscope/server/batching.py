"""Many requests' texts → few calls of the model, away from the event loop."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from fastapi import HTTPException

from inscope.model.prediction import Prediction
from inscope.server.settings import MAX_WAITING

BATCH_TEXTS = 32

Answer = Callable[[list[str], int], list[Prediction]]


class _Job(NamedTuple):
    text: str
    top: int
    result: asyncio.Future[Prediction]


class Batcher:
    """A free thread takes whatever is waiting. There is no timer: batches form only while all are busy."""

    def __init__(self, answer: Answer, threads: int) -> None:
        self._answer = answer
        self._threads = self._free = threads
        self._pool = ThreadPoolExecutor(threads, "model")
        self._queue: asyncio.Queue[_Job] = asyncio.Queue()
        self._admitted = 0

    async def predict(self, texts: list[str], top: int) -> list[Prediction]:
        if self._admitted + len(texts) > MAX_WAITING:
            cause = f"The server is busy: it holds at most {MAX_WAITING:,} waiting texts. Try again shortly."
            raise HTTPException(503, cause, {"Retry-After": "1"})
        self._admitted += len(texts)
        try:
            # A long request queues a slice at a time, so that a chat message never waits for all of it.
            size = BATCH_TEXTS * self._threads
            predictions = []
            for start in range(0, len(texts), size):
                results = [self._enqueue(text, top) for text in texts[start : start + size]]
                predictions += await asyncio.gather(*results)
            return predictions
        finally:
            self._admitted -= len(texts)

    async def run(self) -> None:
        """Keep the threads fed until cancelled."""
        with self._pool:
            await asyncio.gather(*(self._feed_one_thread() for _ in range(self._threads)))

    def _enqueue(self, text: str, top: int) -> asyncio.Future[Prediction]:
        job = _Job(text, top, asyncio.get_running_loop().create_future())
        self._queue.put_nowait(job)
        return job.result

    async def _feed_one_thread(self) -> None:
        while True:
            first = await self._queue.get()
            share = min(BATCH_TEXTS, math.ceil((1 + self._queue.qsize()) / self._free))
            by_top = defaultdict(list)
            for job in (first, *(self._queue.get_nowait() for _ in range(share - 1))):
                by_top[job.top].append(job)
            self._free -= 1
            for top, jobs in by_top.items():
                await self._settle(jobs, top)
            self._free += 1

    async def _settle(self, jobs: list[_Job], top: int) -> None:
        texts = [job.text for job in jobs]
        try:
            predictions = await asyncio.wrap_future(self._pool.submit(self._answer, texts, top))
        except Exception as error:  # fails these requests, and leaves the thread for the next
            for job in jobs:
                if not job.result.cancelled():
                    job.result.set_exception(error)
        else:
            for job, prediction in zip(jobs, predictions, strict=True):
                if not job.result.cancelled():
                    job.result.set_result(prediction)
