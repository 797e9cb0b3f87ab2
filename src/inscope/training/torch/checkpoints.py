"""Periodic checkpoints, from which an interrupted run resumes."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from inscope._utils import is_main_process, replacing

SECONDS_BETWEEN = 120


class Checkpoints:
    """Saves and restores objects that have `state_dict` and `load_state_dict`. Without a path, does nothing.

    In distributed training, every process resumes and only the main one saves.
    """

    def __init__(self, path: Path | None, parts: Mapping[str, Any]) -> None:
        self._path = path
        self._parts = parts
        self._saved_at = time.monotonic()

    def resume(self) -> int:
        """Restore the parts, and return the number of steps already taken."""
        if self._path is None or not self._path.exists():
            return 0
        state = torch.load(self._path, map_location="cpu", weights_only=True)
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        return state["steps"]

    def save_if_due(self, steps: int) -> None:
        if self._path is None or not is_main_process() or time.monotonic() - self._saved_at < SECONDS_BETWEEN:
            return
        state = {name: part.state_dict() for name, part in self._parts.items()}
        with replacing(self._path) as partial, partial.open("wb") as file:
            torch.save({"steps": steps, **state}, file)
        self._saved_at = time.monotonic()
