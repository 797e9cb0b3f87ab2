"""Cancelling the work of a client that has disconnected."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from fastapi import Request, Response
from starlette.requests import ClientDisconnect

T = TypeVar("T")

CLIENT_CLOSED_REQUEST = 499  # nginx's status for it, which only the metrics see


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Await the work, or cancel it and raise ClientDisconnect. The request's body must have been read."""
    result = asyncio.ensure_future(work)
    disconnect = asyncio.ensure_future(request.receive())  # the only ASGI event that can follow the body
    try:
        done, _ = await asyncio.wait((result, disconnect), return_when=asyncio.FIRST_COMPLETED)
    finally:
        result.cancel()
        disconnect.cancel()
    if result not in done:
        raise ClientDisconnect
    return result.result()


async def on_disconnect(request: Request, error: Exception) -> Response:
    """Handle ClientDisconnect, which would otherwise be logged and counted as a server error."""
    return Response(status_code=CLIENT_CLOSED_REQUEST)
