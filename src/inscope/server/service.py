"""The state that one worker's routes share: the model, the scheduler, the metrics and the log."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request

from inscope.errors import InscopeError
from inscope.model.prediction import Prediction
from inscope.server.batching import Options
from inscope.server.decisions import DecisionLog
from inscope.server.disconnects import while_connected
from inscope.server.monitoring import Metrics
from inscope.server.reloading import WatchedModel
from inscope.server.scheduling import Scheduler
from inscope.server.settings import Settings


class Service:
    def __init__(self, settings: Settings) -> None:
        self.metrics = Metrics()
        self.model = WatchedModel(settings.model, self.metrics.count_reload)
        self._scheduler = Scheduler(self._answer, settings.threads)
        self._log = DecisionLog(settings.log) if settings.log else None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._scheduler.run()), group.create_task(self.model.watch())]
            yield
            for task in tasks:
                task.cancel()

    async def predict(self, request: Request, texts: list[str], options: Options) -> list[Prediction]:
        """Queue a request's texts for the model. Those still waiting are dropped if its client disconnects."""
        try:
            if options.only:  # an unknown intent is refused before any text is queued
                self.model.current.classifier.predict_many([], only=options.only)
            return await while_connected(request, self._scheduler.predict(texts, options))
        except InscopeError as error:
            raise HTTPException(422, str(error)) from None

    def _answer(self, texts: list[str], options: Options) -> list[Prediction]:
        """Predict, count and log one batch. It runs on a Batcher thread, so it never blocks the event loop."""
        model = self.model.current
        predictions = model.classifier.predict_many(texts, **options._asdict())
        self.metrics.count_decisions(predictions)
        if self._log:
            self._log.append(predictions, model.id)
        return predictions
