"""The product's scorer, against its formula in plain loops."""

import math

import numpy as np
import pytest

from inscope.scoring.bank import Bank, as_int8
from inscope.scoring.features import Features, unit
from inscope.scoring.scorers import kernel
from inscope.scoring.scorers.kernel import KERNEL

WIDTH = 12


def around(axes, seed):
    return np.eye(WIDTH)[axes] + 0.2 * np.random.default_rng(seed).normal(size=(len(axes), WIDTH))


def bank_of(labels, intents, background=()):
    """Each label's rows lie around its own axis, and the background's around the axes given."""
    bank = Bank.of(around(labels, 0), np.array(labels), intents)
    return bank.with_background(as_int8(around(list(background), 1)))


def score(bank, queries):
    return KERNEL.score(Features(queries), bank.search(queries), KERNEL.prepare(kernel.fit_ridge(bank)))


def by_hand(bank, query):
    def cosine(a, b):
        return float(unit(a.astype(float)) @ unit(b.astype(float)))

    def similarity(a, b):
        return math.exp(2 * (cosine(a, b) - 1))

    rows = [*zip(bank.stored, bank.labels, strict=True), *((row, None) for row in bank.background)]
    gram = np.array([[similarity(a, b) for a, _ in rows] for b, _ in rows]) + 0.3 * np.eye(len(rows))
    nearest = {label: max(cosine(query, a) for a, own in rows if own == label) for _, label in rows}
    intents = []
    for intent in range(bank.intents):
        targets = {intent: 1, bank.intents: -0.3}
        weights = np.linalg.solve(gram, [targets.get(label, 0) for _, label in rows])
        ridge = sum(weight * similarity(query, a) for weight, (a, _) in zip(weights, rows, strict=True))
        intents.append((nearest[intent] + ridge) / 2)
    best = max(nearest[intent] for intent in range(bank.intents))
    bars = {bank.intents: max(best, 0.7), None: best}
    outside, generic = (max(0, nearest[rival] - bar) / (1 - bar) for rival, bar in bars.items())
    return max(intents) - outside - 0.25 * generic, intents


def test_the_formula():
    bank = bank_of([0, 0, 0, 1, 1, 2, 2, 2, 3, 3], intents=3, background=[4, 4, 5])
    queries = around(list(range(7)), 2)  # near each intent, the out-of-scope rows, the background and nothing
    in_scope, intents = zip(*(by_hand(bank, query) for query in queries), strict=True)
    scores = score(bank, queries)
    assert scores.intents == pytest.approx(np.array(intents), abs=2e-3)
    assert scores.in_scope == pytest.approx(in_scope, abs=2e-3)


def test_an_example_scores_one_even_among_another_intents():
    vectors = around([0] * 8, 0)
    scores = score(Bank.of(vectors, np.array([0] * 7 + [1]), 2), vectors)
    assert scores.in_scope.tolist() == [1] * 8
    assert scores.intents.argmax(axis=1).tolist() == [0] * 7 + [1]


@pytest.mark.parametrize(("intents", "generic_penalty"), [(2, 0.25), (20, 0.25), (40, 0.125)])
def test_an_out_of_scope_example_costs_more_than_a_generic_text(intents, generic_penalty):
    axes = np.eye(intents + 2)
    bank = Bank.of(axes[:-1], np.arange(intents + 1), intents).with_background(as_int8(axes[-1:]))
    scores = score(bank, np.array([axes[-2], axes[-1], axes[0] + 0.9 * axes[-1] + 0.9 * axes[-2]]))
    assert scores.intents.max(axis=1) - scores.in_scope == pytest.approx([1, generic_penalty, 0], abs=1e-3)


@pytest.mark.parametrize(("cosine", "penalty"), [(0.6, 0), (0.7, 0), (0.85, 0.5)])
def test_an_out_of_scope_example_vetoes_only_its_rewordings(cosine, penalty):
    bank = Bank.of(np.eye(3)[:2], np.arange(2), intents=1)
    scores = score(bank, np.array([[0.3, cosine, math.sqrt(1 - 0.3**2 - cosine**2)]]))
    assert scores.intents[0] - scores.in_scope == pytest.approx([penalty], abs=2e-3)


def test_only_an_intent_with_many_times_the_medians_examples_is_penalised():
    bank, queries = bank_of([0] * 40 + [1] * 8 + [2, 2, 3, 3, 4, 4], intents=5), around([0, 1, 5], 2)
    fitted = kernel.fit_ridge(bank)
    free = KERNEL.score(
        Features(queries),
        bank.search(queries),
        KERNEL.prepare({**fitted, "imbalance_penalties": np.zeros(5)}),
    )
    lost = np.tile([0.1 * math.log(40 / 8), 0, 0, 0, 0], (3, 1))
    assert free.intents - score(bank, queries).intents == pytest.approx(lost, abs=1e-6)


@pytest.mark.parametrize(
    ("sizes", "ridge_weight"),
    [([100] * 20, 1), ([8] * 500, 1), ([100] * 25, 0.5), ([60] * 90, 0.5), ([80] * 40, 0)],
)
def test_examples_are_plentiful_only_if_there_are_many_in_all_and_for_each_intent(sizes, ridge_weight):
    assert kernel.ridge_weight(np.array(sizes)) == ridge_weight


def test_with_plenty_of_examples_the_nearest_alone_says_what_is_in_scope(monkeypatch):
    bank, queries = bank_of([0] * 4 + [1] * 4, intents=2), around([0, 1, 5], 2)
    scarce = score(bank, queries)
    monkeypatch.setattr(kernel, "ridge_weight", lambda sizes: 0)
    plentiful = score(bank, queries)
    assert plentiful.in_scope == pytest.approx(bank.search(queries).similarities.max(axis=1))
    assert plentiful.in_scope != pytest.approx(scarce.in_scope, abs=0.01)
    assert plentiful.intents.tolist() == scarce.intents.tolist()


def test_a_large_bank_is_fitted_on_some_rows_of_every_label(monkeypatch):
    monkeypatch.setattr(kernel, "MAX_RIDGE_ROWS", 20)
    labels = [0] * 31 + [1] + [2] * 22
    bank = bank_of(labels, intents=3, background=[5] * 6)
    used = kernel.fit_ridge(bank)["weights"].any(axis=1)
    assert np.bincount(labels + [3] * 6, used).tolist() == [11, 1, 8, 2]
    assert score(bank, around([0, 1, 2], 2)).intents.argmax(axis=1).tolist() == [0, 1, 2]


def test_intents_with_the_same_vector_score_alike():
    bank = Bank.of(np.eye(WIDTH)[[0, 1, 1, 2]], np.array([0, 0, 1, 1]), intents=2)
    [[first, second]] = score(bank, np.eye(WIDTH)[[1]] + np.eye(WIDTH)[[5]]).intents
    assert first == pytest.approx(second)
