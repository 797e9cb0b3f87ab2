"""The embeddings of a model's examples, and exact search in them."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inscope.scoring.features import Floats, Ints, unit
from inscope.scoring.products import Cosines

SAME = 0.999  # the cosine of a text to its own int8 vector is at least this
# A search takes texts in blocks, whose cosines then stay in the cache, or at least in bounded memory.
MAX_BLOCK_TEXTS, MAX_BLOCK_COSINES = 64, 2_000_000
BLOCK_VECTORS = 4096  # rounded at a time, since each step makes a copy
MAX_ARGMAX_PASSES = 200  # up to this many passes for a maximum beat a sort
MAX_LOOPED_ROWS = 4  # so few rows are quicker one by one

Nearest = list[tuple[int, float]]
"""The rows of the bank that are closest to a text, with their cosines, closest first."""


class Bank:
    """int8 directions, sorted by label. Labels below `intents` are in scope, and each of them has a row.

    A label's run of equal rows is held, and searched, as one vector.
    The background is generic texts that are no intent's. They are searched too, but are not examples.
    """

    def __init__(
        self,
        vectors: NDArray[np.int8],
        labels: Ints,
        intents: int,
        background: NDArray[np.int8] | None = None,
        firsts: Ints | None = None,
    ) -> None:
        """There is a vector for each row, or if the first row of each run is given, for each run."""
        if firsts is None:
            differs = (vectors[1:] != vectors[:-1]).any(axis=1) | (labels[1:] != labels[:-1])
            firsts = np.flatnonzero(np.append(True, differs))
            vectors = vectors[firsts]
        self.labels, self.intents, self.firsts = labels, intents, firsts
        self.distinct = vectors if background is None else np.concatenate([vectors, background])
        self.runs, self.background = np.split(self.distinct, [len(firsts)])
        self.run_of_row = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(labels)))
        self.starts = np.searchsorted(labels, np.arange(intents + 1))  # the last: of out-of-scope rows
        self.has_out_of_scope = bool(self.starts[-1] < len(labels))
        # Where each intent starts among the distinct vectors; then the out-of-scope ones and the background, if any.
        bounds = {*np.searchsorted(firsts, self.starts).tolist(), len(firsts)} - {len(self.distinct)}
        self.groups = np.array(sorted(bounds))

    @classmethod
    def of(cls, embeddings: Floats, labels: Ints, intents: int) -> "Bank":
        return cls(as_int8(embeddings), labels, intents)

    def with_background(self, background: NDArray[np.int8]) -> "Bank":
        return Bank(self.runs, self.labels, self.intents, background, self.firsts)

    def __getitem__(self, rows: slice | Ints) -> NDArray[np.int8]:
        return self.runs[self.run_of_row[rows]]

    @property
    def stored(self) -> NDArray[np.int8]:
        """A vector for each row."""
        return self[:]

    @property
    def vectors(self) -> Floats:
        return self.stored.astype(np.float32)

    @cached_property
    def _cosines(self) -> Cosines:
        return Cosines(self.distinct)

    @cached_property
    def block_size(self) -> int:
        """The most texts to search at a time."""
        return min(MAX_BLOCK_TEXTS, MAX_BLOCK_COSINES // len(self.distinct) + 1)

    def search(self, embeddings: Floats) -> "Matches":
        cosines = self._cosines(embeddings)
        return Matches(self, cosines, np.maximum.reduceat(cosines, self.groups, axis=1))

    def search_in_blocks(self, embeddings: Floats | NDArray[np.int8]) -> Iterator["Matches"]:
        for start in range(0, len(embeddings), self.block_size):
            yield self.search(embeddings[start : start + self.block_size].astype(np.float32))


class Matches(NamedTuple):
    bank: Bank
    distinct: Floats  # (texts, the bank's runs and then its background): cosines
    best: Floats  # (texts, the bank's groups): the highest of each

    @property
    def similarities(self) -> Floats:
        """(texts, rows of the bank): cosines"""
        return self.distinct[:, self.bank.run_of_row]

    def best_of_each_intent(self) -> Floats:
        """(texts, intents)"""
        return self.best[:, : self.bank.intents]

    def best_out_of_scope(self) -> Floats:
        """(texts,): −1 where the bank has no out-of-scope example."""
        return self.best[:, self.bank.intents] if self.bank.has_out_of_scope else self._nothing()

    def best_of_background(self) -> Floats:
        """(texts,): −1 where the bank has no background."""
        return self.best[:, -1] if len(self.bank.background) else self._nothing()

    def _nothing(self) -> Floats:
        return np.full(len(self.best), -1, np.float32)

    def nearest(self, count: int) -> list[Nearest]:
        """Each text's closest rows. Of equals, the first is first."""
        firsts, rows = self.bank.firsts, len(self.bank.labels)
        found = map(zip, *highest(self.distinct[:, : len(firsts)], count))
        if len(firsts) == rows:
            return list(map(list, found))

        def rows_of(run: int) -> range:
            return range(firsts.item(run), firsts.item(run + 1) if run + 1 < len(firsts) else rows)[:count]

        return [[(row, cosine) for run, cosine in runs for row in rows_of(run)][:count] for runs in found]


def as_int8(embeddings: Floats) -> NDArray[np.int8]:
    rounded = np.empty(embeddings.shape, np.int8)
    for start in range(0, len(embeddings), BLOCK_VECTORS):
        block = embeddings[start : start + BLOCK_VECTORS].astype(np.float32, copy=False)
        peaks = np.abs(block).max(axis=1, keepdims=True, initial=1e-12)
        rounded[start : start + BLOCK_VECTORS] = np.rint(127 * block / peaks)
    return rounded


def highest(values: Floats, count: int) -> tuple[list[list[int]], list[list[float]]]:
    """Each row's highest values, falling, as their places and as themselves. Of equals, the first is first."""
    if count > MAX_ARGMAX_PASSES or count >= values.shape[1]:
        order = np.argsort(-values, axis=1, kind="stable")[:, :count]
        return order.tolist(), np.take_along_axis(values, order, axis=1).tolist()
    left = values.copy()
    if len(left) <= MAX_LOOPED_ROWS:
        places: list[list[int]] = []
        heights: list[list[float]] = []
        for number in range(len(left)):
            row = left[number]
            places.append([])
            heights.append([])
            for _ in range(count):
                places[-1].append(best := int(row.argmax()))
                heights[-1].append(row.item(best))
                row[best] = -np.inf
        return places, heights
    rows, order = np.arange(len(left)), np.empty((len(left), count), np.intp)
    for rank in range(count):
        order[:, rank] = left.argmax(axis=1)
        left[rows, order[:, rank]] = -np.inf
    return order.tolist(), values[rows[:, None], order].tolist()


MIN_VECTORS_PER_INTENT = 5  # vectors an intent, however many intents there are


def condensed(bank: Bank, count: int) -> tuple[Ints, Bank]:
    """Replace the in-scope rows by about `count` k-means centres, of which each intent gets its share.

    Gives the rows' new order, with those of one centre together and its most typical first, and the new bank.
    """
    order, vectors = np.arange(len(bank.labels)), bank.stored
    for start, end in pairwise(bank.starts.tolist()):
        share = max(MIN_VECTORS_PER_INTENT, (end - start) * count // int(bank.starts[-1]))
        if share < end - start:
            places, centres = _centres(unit(vectors[start:end].astype(np.float32)), share)
            order[start:end], vectors[start:end] = start + places, as_int8(centres)
    return order, Bank(vectors, bank.labels, bank.intents)


def _centres(directions: Floats, count: int) -> tuple[Ints, Floats]:
    from sklearn.cluster import k_means
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct rows is fine
        centres, members, _ = k_means(directions, count, n_init=1, random_state=0)
    order = np.lexsort((-np.vecdot(directions, centres[members]), members))
    return order, centres[members[order]]
