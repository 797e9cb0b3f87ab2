"""Sharing one worker between single messages and bulk requests."""

import asyncio
from collections import Counter

from fastapi import HTTPException

from inscope.model.prediction import Prediction
from inscope.server.batching import MAX_BATCH_CHARACTERS, Answer, Batcher, Options
from inscope.server.settings import MAX_WAITING


class Scheduler:
    """Keeps bulk work from delaying single messages, or from filling the queue against them.

    Short single messages have their own threads. A priority would not do: a running batch cannot be
    interrupted, and one long text takes as long as a hundred short ones.
    """

    def __init__(self, answer: Answer, threads: int) -> None:
        self._interactive, self._bulk = Batcher(answer, threads), Batcher(answer, threads)
        self._waiting: Counter[str] = Counter()  # unanswered texts, by kind of request

    async def predict(self, texts: list[str], options: Options) -> list[Prediction]:
        is_single = len(texts) == 1
        kind = "single messages" if is_single else "texts of lists"
        if self._waiting[kind] + len(texts) > MAX_WAITING:
            cause = f"The server is busy: it holds at most {MAX_WAITING:,} waiting {kind}. Try again shortly."
            raise HTTPException(503, cause, {"Retry-After": "1"})
        batcher = self._interactive if is_single and len(texts[0]) <= MAX_BATCH_CHARACTERS else self._bulk
        self._waiting[kind] += len(texts)
        try:
            return await batcher.predict(texts, options)
        finally:
            self._waiting[kind] -= len(texts)

    async def run(self) -> None:
        """Serve both queues until cancelled."""
        await asyncio.gather(self._interactive.run(), self._bulk.run())
