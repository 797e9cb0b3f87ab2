"""The routes of inscope's own API. Rasa's are in `rasa/`."""

import asyncio
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict, Field

from inscope.model.prediction import Prediction
from inscope.server.access import Guard
from inscope.server.batching import Options
from inscope.server.bodies import ERRORS, as_json, error_responses, read_object, request_body, validated
from inscope.server.service import Service
from inscope.server.settings import MAX_TEXTS, MAX_TOP


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    top: int = Field(default=3, ge=1, le=MAX_TOP, description="How many candidates and nearest examples.")
    only: list[str] | None = Field(
        default=None, fail_fast=True, description="Answer with one of these intents, or reject."
    )
    contexts: list[str] | None = Field(
        default=None,
        fail_fast=True,
        description="The active contexts. Without this field, no intent needs any.",
    )

    def options(self) -> Options:
        only, contexts = (
            None if names is None else tuple(sorted(set(names))) for names in (self.only, self.contexts)
        )
        return Options(self.top, only, contexts)


class OneText(Question):
    text: str = Field(examples=["where is my order"])


class ManyTexts(Question):
    texts: list[str] = Field(max_length=MAX_TEXTS, fail_fast=True)


def add_routes(app: FastAPI, service: Service, guard: Guard) -> None:
    body_schema = {"oneOf": [OneText.model_json_schema(), ManyTexts.model_json_schema()]}

    @app.post(
        "/predict",
        response_model=Prediction | list[Prediction],
        responses=error_responses(*ERRORS),
        openapi_extra=request_body(body_schema) | guard.openapi,
    )
    async def predict(request: Request) -> Response:
        """Name each message's intent, or reject it. `text` gives one prediction, `texts` a list."""
        guard.check(request)
        fields = await read_object(request)
        if ("text" in fields) == ("texts" in fields):
            raise HTTPException(422, 'Give either "text", a string, or "texts", a list of strings.')
        if "text" in fields:
            one = validated(OneText, fields)
            [prediction] = await service.predict(request, [one.text], one.options())
            return as_json(prediction.to_dict())
        many = validated(ManyTexts, fields)
        predictions = await service.predict(request, many.texts, many.options())
        return await asyncio.to_thread(lambda: as_json([each.to_dict() for each in predictions]))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once a model is loaded. Needs no token."""
        return {"status": "ok"}

    @app.get(
        "/model", response_model=dict[str, Any], responses=error_responses(401), openapi_extra=guard.openapi
    )
    async def model(request: Request) -> Response:
        """The model being served: what it knows, and how its threshold was set."""
        guard.check(request)
        model_id, classifier = service.model.current
        state = {"intent_names": classifier.intents, "reload_error": service.model.error}
        return as_json({"model_id": model_id, **classifier.summary(), **state})

    @app.get(
        "/metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}, **error_responses(401)},
        openapi_extra=guard.openapi,
    )
    def metrics(request: Request) -> Response:
        """Latency, decisions, scores and reloads of all workers, for Prometheus."""
        guard.check(request)
        return Response(
            service.metrics.exposition(service.model.current.classifier), media_type=CONTENT_TYPE_LATEST
        )
