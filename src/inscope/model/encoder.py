"""Token ids → Features, on ONNX Runtime."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import ceil, hypot
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from inscope._utils import Progress, open_session, reported_blocks, silent
from inscope.scoring.features import Features, Floats, TokenVectors, unit
from inscope.text.reader import Reader
from inscope.text.tokenizer import Tokens, equal_length_batches

BATCH_TOKENS = 256
BLOCK_SIZE = 1024  # enough to fill the batches of each length
GRAPH, POOLING = "encoder.onnx", "pooling.json"
TOKENS = "tokens"  # the output with a vector for each token


class Encoder(Protocol):
    """Turns texts or their tokens into Features. Generative models implement this too."""

    @property
    def reader(self) -> Reader: ...

    def __call__(self, sequences: Sequence[Tokens]) -> Features: ...

    def encode(self, texts: Sequence[str], progress: Progress = ...) -> Features: ...

    def files(self) -> dict[str, bytes]:
        """The encoder's part of a saved model, by file role."""


class OnnxEncoder:
    """A graph from `input_ids` to the fields of Features, with the reader of its texts.

    Only texts of one length share a batch. Padding would change the order of floating-point sums, and
    int8 rounding would blow that up into scores that depend on a text's batch mates.
    """

    def __init__(
        self, graph: bytes, reader: Reader, threads: int | None = None, token_bag: float = 0
    ) -> None:
        self.graph = graph
        self.reader = reader
        self.threads = threads
        self.token_bag = token_bag
        self._threads = threads or usable_cores()
        self._session = open_session(graph)
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxEncoder, (self.graph, self.reader, self.threads, self.token_bag)

    def reading_with(self, reader: Reader) -> "OnnxEncoder":
        """A copy that shares the session, which is slow to open."""
        other = object.__new__(OnnxEncoder)  # `copy.copy` would open another, through `__reduce__`
        vars(other).update(vars(self), reader=reader)
        return other

    def __call__(self, sequences: Sequence[Tokens]) -> Features:
        features = self._run(sequences)
        if not self.token_bag:
            return features
        bags = (set(tokens[self.reader.tokenizer.body]) for tokens in sequences)
        embeddings = with_token_bag(features.embeddings, bags, self.token_bag)
        return Features(**vars(features) | {"embeddings": embeddings})

    def _run(self, sequences: Sequence[Tokens]) -> Features:
        def run(batch: list[int]) -> Features:
            ids = np.array([sequences[index] for index in batch], dtype=np.int64)
            outputs = dict(zip(self._outputs, self._session.run(None, {"input_ids": ids}), strict=True))
            if TOKENS in outputs:
                outputs[TOKENS] = np.fromiter(map(TokenVectors, ids.tolist(), outputs[TOKENS]), object)
            return Features(**outputs)

        batches = list(equal_length_batches(sequences, BATCH_TOKENS))
        if len(batches) == 1:
            return run(batches[0])
        with ThreadPoolExecutor(self._threads) as pool:  # it starts no thread until it is used
            parts = list((pool.map if self._threads > 1 else map)(run, batches))
        return Features.join(parts)[np.argsort(np.concatenate(batches))]

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> Features:
        blocks = reported_blocks(texts, BLOCK_SIZE, "Encoding", progress)
        return Features.join([self(self.reader(block)) for block in blocks])

    def files(self) -> dict[str, bytes]:
        return {
            GRAPH: self.graph,
            POOLING: json.dumps({"token_bag": self.token_bag}).encode(),
        } | self.reader.files()

    @staticmethod
    def from_files(files: Mapping[str, bytes], threads: int | None) -> "OnnxEncoder":
        return OnnxEncoder(files[GRAPH], Reader.from_files(files), threads, **json.loads(files[POOLING]))


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may run on, or its container's CPU quota, rounded up, if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1
        with suppress(OSError, ValueError):  # with no quota, v2 says "max" and v1 says -1
            quota, period = (int(word) for file in files for word in (cgroup / file).read_text().split())
            if quota > 0:
                return min(cores, ceil(quota / period))
    return cores


BAG_WIDTH = 256
HASH_MULTIPLIER = 2654435761  # Knuth's multiplicative hash


def with_token_bag(embeddings: Floats, bags: Iterable[set[int]], weight: float) -> Floats:
    """Append hashed bags of tokens to the embeddings, so that they make up `weight` of every cosine."""
    width = embeddings.shape[1]
    joined = np.zeros((len(embeddings), width + BAG_WIDTH), np.float32)
    np.multiply(unit(embeddings), (1 - weight) ** 0.5, out=joined[:, :width])
    cells = joined.ravel().data  # a memoryview takes single numbers much faster than an array does
    for start, tokens in zip(range(width, joined.size, width + BAG_WIDTH), bags, strict=True):
        bag: dict[int, int] = {}
        for token in tokens:
            sign, place = divmod((token * HASH_MULTIPLIER >> 16) % (2 * BAG_WIDTH), BAG_WIDTH)
            bag[place] = bag.get(place, 0) + 1 - 2 * sign  # signs make collisions cancel on average
        scale = weight**0.5 / (hypot(*bag.values()) or 1)
        for place, count in bag.items():
            cells[start + place] = scale * count
    return joined
