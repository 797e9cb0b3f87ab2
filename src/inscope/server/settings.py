"""What a server is started with, and the limits that it states."""

import logging
from pathlib import Path

from pydantic import BaseModel

MOST_BODY_BYTES = 1024 * 1024
MOST_TEXTS = 1000  # in one request
MOST_TOP = 20
MOST_WAITING = 4000  # texts, in each worker

logger = logging.getLogger("uvicorn.error")  # uvicorn's own channel, which it sets up in every worker


class Settings(BaseModel):
    """All that a worker process needs, but for the token, which stays in the environment."""

    model: Path
    threads: int = 1
    log: Path | None = None
