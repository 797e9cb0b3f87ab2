"""The embeddings of a model's examples, and exact search in them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inscope.scoring.features import Floats, Ints, unit

QUERY_LENGTH = 4096
MAX_ARGMAX_PASSES = 200  # up to this many passes for a maximum beat a sort
MIN_PRODUCTS_FOR_BLAS = (
    4_000_000  # multiplications. With fewer, BLAS gains no time and leaves other cores spinning
)


class Bank:
    """int8 directions, sorted by label. Labels below `intents` are in scope, and each of them has a row.

    Rows and queries are whole numbers small enough for fp32 to add exactly, so a similarity is the same in
    any batch and under any BLAS, and a tie stays a tie. A run of equal rows costs a search only one.
    """

    def __init__(self, vectors: NDArray[np.int8], labels: Ints, intents: int) -> None:
        self.stored = vectors
        self.labels = labels
        self.intents = intents
        self.starts = np.searchsorted(labels, np.arange(intents + 1))  # the last: of out-of-scope rows
        firsts = np.flatnonzero([True, *(vectors[1:] != vectors[:-1]).any(axis=1)])
        self._distinct = vectors[firsts].astype(np.float32)
        self._repeats = np.diff(firsts, append=len(vectors))
        self._scales = 1 / (QUERY_LENGTH * np.sqrt(np.vecdot(self._distinct, self._distinct)).clip(min=1))

    @classmethod
    def of(cls, embeddings: Floats, labels: Ints, intents: int) -> "Bank":
        peaks = np.abs(embeddings).max(axis=1, keepdims=True).clip(min=1e-12)
        return cls(np.rint(127 * embeddings / peaks).astype(np.int8), labels, intents)

    @property
    def vectors(self) -> Floats:
        return self.stored.astype(np.float32)

    def search(self, embeddings: Floats) -> "Matches":
        queries = np.rint(QUERY_LENGTH * unit(embeddings)).astype(np.float32)
        small = len(queries) * self._distinct.size < MIN_PRODUCTS_FOR_BLAS
        products = np.vecdot(queries[:, None], self._distinct) if small else queries @ self._distinct.T
        return Matches(self, (products * self._scales).clip(-1, 1).repeat(self._repeats, axis=1))


@dataclass(frozen=True)
class Matches:
    bank: Bank
    similarities: Floats  # (texts, rows of the bank): cosines

    def best_of_each_intent(self) -> Floats:
        """(texts, intents)"""
        *starts, end = self.bank.starts
        return np.maximum.reduceat(self.similarities[:, :end], starts, axis=1)

    def best_out_of_scope(self) -> Floats:
        """(texts,): −1 where the bank has no out-of-scope example."""
        return self.similarities[:, self.bank.starts[-1] :].max(axis=1, initial=-1)


def highest(values: Floats, count: int) -> tuple[list[list[int]], list[list[float]]]:
    """Each row's highest values, falling, as their places and as themselves. Of equals, the first is first."""
    texts = np.arange(len(values))
    if count > MAX_ARGMAX_PASSES or count >= values.shape[1]:
        places = np.argsort(-values, axis=1, kind="stable")[:, :count]
    else:
        left, places = values.copy(), np.empty((len(values), count), np.intp)
        for rank in range(count):
            places[:, rank] = left.argmax(axis=1)
            left[texts, places[:, rank]] = -np.inf
    return places.tolist(), values[texts[:, None], places].tolist()
