"""The server's settings and request limits."""

import logging
from pathlib import Path

from pydantic import BaseModel

MAX_BODY_BYTES = 1024 * 1024
MAX_TEXTS = 1000  # in one request
MAX_TOP = 20
MAX_WAITING = 4000  # unanswered texts in each worker, counted separately for single messages and for lists

logger = logging.getLogger("uvicorn.error")  # uvicorn configures this logger in every worker


class Settings(BaseModel):
    """A worker process's settings. The token is not among them: it stays in the environment."""

    model: Path
    threads: int = 1
    log: Path | None = None
