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
    deadline = asyncio.timeout(None)

    async def watch() -> None:
        await request.receive()  # a disconnect is the only ASGI event that can follow the body
        deadline.reschedule(0)

    watcher = asyncio.create_task(watch())
    try:
        async with deadline:
            return await work
    except TimeoutError:
        if deadline.expired():
            raise ClientDisconnect from None
        raise
    finally:
        watcher.cancel()


async def on_disconnect(request: Request, error: Exception) -> Response:
    """Handle ClientDisconnect, which would otherwise be logged and counted as a server error."""
    return Response(status_code=CLIENT_CLOSED_REQUEST)
