"""Reading and writing JSON bodies.

FastAPI's own parsing would refuse `curl -d` for its content type, echo a body's token in a 422, and fail on
half of an emoji, which is valid JSON and which chat clients send when they cut a text short.
"""

import json
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from inscope.errors import quoted
from inscope.server.settings import MAX_BODY_BYTES, MAX_WAITING

Body = TypeVar("Body", bound=BaseModel)


class Refusal(BaseModel):
    detail: str


ERRORS = {
    401: "The token is missing or wrong.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes.",
    422: "The body is not JSON of the right shape, or names an unknown intent.",
    503: f"Over {MAX_WAITING:,} texts of lists, or as many single messages, would be waiting.",
}


class OwnBodyRoute(APIRoute):
    """Calls an endpoint that reads its own body directly, since FastAPI's work on arguments slows each request."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        reads_body = "requestBody" in (self.openapi_extra or {})
        return self.endpoint if reads_body else super().get_route_handler()


def error_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of these statuses."""
    return {status: {"model": Refusal, "description": ERRORS[status]} for status in statuses}


def request_body(schema: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI description of a body."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


async def read_object(request: Request) -> dict[str, Any]:
    try:
        fields = json.loads(await _read_bytes(request))
    except (ValueError, RecursionError) as error:
        raise HTTPException(422, f"The body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise HTTPException(422, 'The body must be a JSON object, such as {"text": "hello"}.')
    return fields


def validated(shape: type[Body], fields: dict[str, Any]) -> Body:
    try:
        return shape.model_validate(fields, strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise HTTPException(422, f"Field {quoted(place)}: {fault['msg']}.") from None


def as_json(value: object) -> Response:
    """Serialise the value exactly as the command line does."""
    return Response(json.dumps(value, allow_nan=False), media_type="application/json")


async def _read_bytes(request: Request) -> bytearray:
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body))
    return body


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"{ERRORS[413]} Send fewer texts at a time.")
