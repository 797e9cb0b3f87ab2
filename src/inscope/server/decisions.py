"""The log of decisions, as JSON Lines."""

import json
from datetime import UTC, datetime
from pathlib import Path

from inscope._utils import owner_only
from inscope.errors import InscopeError
from inscope.model.prediction import Prediction
from inscope.server.settings import logger


class DecisionLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._failing = False
        try:
            self._write(b"")
        except OSError as error:
            raise InscopeError(f"Cannot write the log {path}: {error.strerror}.") from error

    def append(self, predictions: list[Prediction], model_id: str) -> None:
        """Append one line for each prediction. A failed write warns once and never fails the request."""
        context = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "model_id": model_id}
        lines = "".join(json.dumps(prediction.to_dict() | context) + "\n" for prediction in predictions)
        try:
            self._write(lines.encode())
        except OSError as error:
            if not self._failing:
                logger.warning("Decisions are not being logged. %s: %s.", self._path, error.strerror)
            self._failing = True
        else:
            self._failing = False

    def _write(self, lines: bytes) -> None:
        # A single append keeps workers' lines from interleaving. Reopening allows rotation by renaming.
        with open(self._path, "ab", opener=owner_only) as file:
            file.write(lines)
