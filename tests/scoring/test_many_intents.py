"""A large bot is scored in blocks and by a regression that stores nothing. No answer depends on its batch."""

import pickle
import tracemalloc

import numpy as np
import pytest

from inscope.data import Example
from inscope.model.index import Index
from inscope.scoring.background import GenericEmbeddings
from inscope.scoring.bank import MAX_BLOCK_TEXTS, as_int8
from inscope.scoring.features import Features
from inscope.scoring.scorers import kernel

WIDTH = 48


def bot(intents, each=3, outside=5, max_vectors=None):
    """An index, and a query near each intent and each out-of-scope example."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(intents + outside, WIDTH))
    labels = np.append(np.repeat(np.arange(intents), each), intents + np.arange(outside))

    def near(rows):
        return Features((centres[rows] + 0.4 * rng.normal(size=(len(rows), WIDTH))).astype(np.float32))

    examples = [Example("", f"{min(label, intents):05}", label >= intents) for label in labels.tolist()]
    generic = GenericEmbeddings(*(as_int8(rng.normal(size=(count, WIDTH))) for count in (7, 90)))
    rows = list(range(1, len(labels) + 1))
    index = Index.fit(examples, near(labels), "kernel", generic, max_vectors, rows, [0] * len(rows))
    return index, near(np.arange(len(centres)))


@pytest.mark.parametrize(("intents", "each"), [(70, 3), (70, 8), (kernel.MAX_GLOBAL_INTENTS + 1, 2)])
def test_scores_and_neighbours_are_the_same_to_the_bit_in_any_batch(intents, each):
    index, queries = bot(intents, each, max_vectors=1)
    queries = queries[-MAX_BLOCK_TEXTS - 9 :]
    scores, nearest = index.score(queries, 4)
    copy = pickle.loads(pickle.dumps(index))
    for size in (1, 3, 10):
        for start in range(0, len(queries), size):
            rows = slice(start, start + size)
            own, closest = copy.score(queries[rows], 4)
            assert own.in_scope.tolist() == scores.in_scope[rows].tolist()
            assert own.intents.tolist() == scores.intents[rows].tolist()
            assert closest == nearest[rows]


def test_the_nearest_rows_of_a_condensed_bank_are_those_of_a_sort():
    index, queries = bot(6, each=14, max_vectors=1)
    assert len(index.bank.runs) < len(index.bank.labels)
    similarities = index.bank.search(queries.embeddings).similarities
    for count in (1, 3, 20, 999):
        order = np.argsort(-similarities, axis=1, kind="stable")[:, :count].tolist()
        expected = [[(row, own[row]) for row in rows] for rows, own in zip(order, similarities, strict=True)]
        assert index.score(queries, count)[1] == expected


@pytest.mark.parametrize("outside", [0, 5])
def test_a_local_regression_on_every_vector_is_the_global_one(outside, monkeypatch):
    index, queries = bot(20, outside=outside)
    monkeypatch.setattr(kernel, "MAX_GLOBAL_INTENTS", 19)
    monkeypatch.setattr(kernel, "LOCAL_VECTORS", 999)
    local, _ = bot(20, outside=outside)
    assert "weights" in index.fitted and "weights" not in local.fitted
    for found, expected in zip(local.score(queries)[0], index.score(queries)[0], strict=True):
        assert found == pytest.approx(expected, abs=1e-4)


def test_ten_thousand_intents_need_no_table_of_vectors_by_intents():
    tracemalloc.start()
    index, queries = bot(10_000, each=2)
    scores, _ = index.score(queries[:200])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scores.intents.argmax(axis=1).tolist() == list(range(200))
    assert peak < 100e6  # such a table would take 800 MB
