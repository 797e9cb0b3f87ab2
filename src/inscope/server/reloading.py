"""The model in a folder, followed as it is retrained."""

import asyncio
import ctypes
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from inscope._utils import digest
from inscope.api import load
from inscope.model.classifier import Classifier
from inscope.model.folder import MANIFEST
from inscope.server.settings import logger

SECONDS_BETWEEN_LOOKS = 1.0

Outcome = Literal["loaded", "refused"]


class Loaded(NamedTuple):
    id: str
    classifier: Classifier


class WatchedModel:
    """`current` changes in one assignment, and only to a model that has loaded and answered a text."""

    def __init__(self, folder: Path, report: Callable[[Outcome], None]) -> None:
        self.folder = folder
        self.current = _load(folder)
        self.error: str | None = None  # why the folder's model is not the current one
        self._report = report
        self._refused: object = None

    async def watch(self) -> None:
        with ThreadPoolExecutor(1, "reload") as thread:
            while True:
                await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
                before = self.current.id
                await asyncio.wrap_future(thread.submit(self.refresh))
                if self.current.id != before:
                    await asyncio.sleep(SECONDS_BETWEEN_LOOKS)  # for batches on the old model to finish
                    await asyncio.wrap_future(thread.submit(_return_freed_memory))

    def refresh(self) -> None:
        if _identify(self.folder) == self.current.id:
            self.error = self._refused = None
            return
        # A copy may bring the manifest before its files, so any change to a refused folder earns a new try.
        state = _files(self.folder)
        if state == self._refused:
            return
        try:
            self.current = _load(self.folder)
        except Exception as error:  # whatever is wrong with the new model, the old one goes on
            self.error, self._refused = str(error), state
            logger.warning("Still serving model %s. %s", self.current.id, error)
            self._report("refused")
        else:
            self.error = self._refused = None
            logger.info("Now serving model %s.", self.current.id)
            self._report("loaded")


def _load(folder: Path) -> Loaded:
    # The id comes first: if a save lands in between, the next look sees a new id and loads again.
    loaded = Loaded(_identify(folder), load(folder, threads=1))  # the Batcher spreads work over the cores
    loaded.classifier.predict("hello")
    return loaded


def _identify(folder: Path) -> str:
    """The manifest names every file by its checksum, so its own checksum stands for the whole model."""
    try:
        return digest((folder / MANIFEST).read_bytes())
    except OSError:
        return ""


def _files(folder: Path) -> dict[str, tuple[int, int]]:
    try:
        return {path.name: (path.stat().st_size, path.stat().st_ctime_ns) for path in folder.iterdir()}
    except OSError:
        return {}


def _return_freed_memory() -> None:
    """glibc would keep the old model's pages, and the process would stay at nearly twice its size."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
