"""The three routes that clients of a Rasa NLU server call."""

from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field

from inscope.server.access import Guard
from inscope.server.batching import Options
from inscope.server.bodies import ERRORS, as_json, error_responses, read_object, request_body, validated
from inscope.server.rasa.parses import RANKING_LENGTH, Parse, from_payload, from_prediction
from inscope.server.rasa.payloads import read_payload
from inscope.server.service import Service

RASA_VERSION = "3.6.21"  # the release whose protocol these routes implement


class Message(BaseModel):
    text: str = Field(examples=["where is my order"])
    token: str | int | None = None  # YAML reads an all-digit token as a number


def add_rasa_routes(app: FastAPI, service: Service, guard: Guard) -> None:
    @app.post(
        "/model/parse",
        tags=["Rasa"],
        response_model=Parse,
        responses=error_responses(*ERRORS),
        openapi_extra=request_body(Message.model_json_schema()) | guard.openapi,
    )
    async def parse(request: Request) -> Response:
        """Parse a message or a button's payload. The token may also be in the body."""
        message = validated(Message, await read_object(request))
        guard.check(request, None if message.token is None else str(message.token))
        classifier = service.model.current.classifier
        if payload := read_payload(message.text, classifier.intents):
            return as_json(from_payload(message.text, payload))
        [prediction] = await service.predict(request, [message.text], Options(RANKING_LENGTH))
        return as_json(from_prediction(prediction, classifier.threshold))

    @app.get(
        "/status",
        tags=["Rasa"],
        response_model=dict[str, Any],
        responses=error_responses(401),
        openapi_extra=guard.openapi,
    )
    async def status(request: Request) -> Response:
        """Which model is being served."""
        guard.check(request)
        names = {"model_file": service.model.folder.name, "model_id": service.model.current.id}
        return as_json({**names, "num_active_training_jobs": 0})

    @app.get("/version", tags=["Rasa"])
    async def version() -> dict[str, str]:
        """The version of Rasa whose protocol is spoken. Needs no token."""
        return {"version": RASA_VERSION, "minimum_compatible_version": RASA_VERSION}
