"""The embeddings of a model's examples, and exact search in them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inscope.features import Floats, Ints, unit

QUERY_LENGTH = 4096
WORTH_THREADS = 4_000_000  # multiplications. With fewer, BLAS gains no time and leaves other cores spinning


class Bank:
    """int8 directions, sorted by label. Labels below `intents` are in scope, and each of them has a row.

    Rows and queries are whole numbers small enough for fp32 to add exactly, so a similarity is the same in
    any batch and under any BLAS, and a tie stays a tie.
    """

    def __init__(self, vectors: NDArray[np.int8], labels: Ints, intents: int) -> None:
        self.vectors = vectors.astype(np.float32)
        self.labels = labels
        self.intents = intents
        self.starts = np.searchsorted(labels, np.arange(intents + 1))  # the last: of out-of-scope rows
        self._scales = 1 / (
            QUERY_LENGTH * np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors)).clip(min=1)
        )

    @classmethod
    def of(cls, embeddings: Floats, labels: Ints, intents: int) -> "Bank":
        peaks = np.abs(embeddings).max(axis=1, keepdims=True).clip(min=1e-12)
        return cls(np.rint(127 * embeddings / peaks).astype(np.int8), labels, intents)

    def search(self, embeddings: Floats) -> "Matches":
        queries = np.rint(QUERY_LENGTH * unit(embeddings)).astype(np.float32)
        small = len(queries) * self.vectors.size < WORTH_THREADS
        products = np.vecdot(queries[:, None], self.vectors) if small else queries @ self.vectors.T
        return Matches(self, (products * self._scales).clip(-1, 1))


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


def highest(values: Floats, count: int) -> Ints:
    """The indices of a vector's highest values, in falling order. Of equals, the first comes first."""
    count = min(count, len(values))
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]
