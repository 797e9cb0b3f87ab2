"""The nearest example, averaged with kernel ridge regression on all of them.

The regression gives 1 for an intent's examples, 0 for other intents' and the background, and a little less for
out-of-scope examples. So it weighs all the examples, where the nearest one alone is easily fooled.

Its weights grow as the square of the number of intents. So with very many, it is solved for each text, on the vectors
nearest to it (Bottou and Vapnik 1992). That scores almost the same, and stores nothing.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from inscope.scoring.bank import SAME, Bank, Matches
from inscope.scoring.features import Floats, Ints, unit
from inscope.scoring.products import Product
from inscope.scoring.scorers.base import Fitted, Scorer, Scores

SHARPNESS = 2
RIDGE = 0.3
RIDGE_SHARE = 0.5  # of an intent's score. The rest is the cosine to its nearest example
OUT_OF_SCOPE_TARGET = -0.3
# An out-of-scope example vetoes only its rewordings. Many genuine messages are loosely nearer to one than to an intent.
MIN_REWORDING_COSINE = 0.7
BACKGROUND_PENALTY = 0.25
NARROW_BOT = 20  # intents. The more a bot has beyond these, the likelier that a generic text is one of them
# An intent with many times the median's examples has one near any text, so it loses this for each factor of e.
MAX_IMBALANCE, IMBALANCE_PENALTY = 4, 0.1
# Examples begin to be plentiful at the first of these counts, and are wholly so at the second.
PLENTY_IN_ALL, PLENTY_FOR_AN_INTENT = (2000, 3000), (40, 80)
MAX_RIDGE_ROWS = 5000  # solving takes time in proportion to their cube
MAX_GLOBAL_INTENTS, LOCAL_VECTORS = 500, 32  # with more intents, a text's regression is on so many vectors


def _scalar(value: float | Floats) -> Floats:
    """An array with no axis. For one text, arithmetic with a Python float takes twice as long."""
    return np.array(value, np.float32).reshape(())


_ZERO, _ONE, _SAME, _MIN_DISTANCE = map(_scalar, (0, 1, SAME, 1 - SAME))


def kernel(cosines: Floats, sharpness: float | Floats = SHARPNESS) -> Floats:
    exponents = cosines - _ONE
    exponents *= sharpness
    return np.exp(exponents, out=exponents)


def ridge_weight(sizes: Ints) -> float:
    """From the intents' numbers of examples: 1 where they are few, falling to 0 where they are plentiful.

    With plenty, the nearest example alone tells best what is in scope.
    """
    in_all, median = sizes.sum(), np.median(sizes)
    return float(
        max(np.interp(in_all, PLENTY_IN_ALL, (1, 0)), np.interp(median, PLENTY_FOR_AN_INTENT, (1, 0)))
    )


def fit_ridge(bank: Bank) -> Fitted:
    """Every number that scoring uses, so that a saved model holds it."""
    sizes = np.diff(bank.starts)
    surplus = np.log(sizes / (MAX_IMBALANCE * np.median(sizes))).clip(min=0)
    regression = (
        {"weights": _weights(bank)}
        if bank.intents <= MAX_GLOBAL_INTENTS
        else {"local": np.array([LOCAL_VECTORS, RIDGE, OUT_OF_SCOPE_TARGET])}
    )
    return regression | {
        "imbalance_penalties": (IMBALANCE_PENALTY * surplus).astype(np.float32),
        "ridge_shares": np.array([RIDGE_SHARE, RIDGE_SHARE * ridge_weight(sizes)], np.float32),
        "sharpness": np.array([SHARPNESS], np.float32),
        "background_penalty": np.array([BACKGROUND_PENALTY * min(1, NARROW_BOT / bank.intents)]),
        "min_rewording_cosine": np.array([MIN_REWORDING_COSINE]),
    }


def _weights(bank: Bank) -> Floats:
    """The W, (distinct vectors, intents), that solves (K + λI) W = Y."""
    labels = np.append(bank.labels[bank.firsts], np.full(len(bank.background), bank.labels[-1] + 1))
    rows = _fitted_rows(labels)
    directions = unit(bank.distinct[rows].astype(np.float32))
    gram = kernel(directions @ directions.T)
    gram[np.diag_indices_from(gram)] += RIDGE
    weights = np.zeros((len(labels), bank.intents), np.float32)
    targets = (labels[rows, None] == np.arange(bank.intents)).astype(np.float32)
    targets[(labels[rows] >= bank.intents) & (rows < len(bank.runs))] = OUT_OF_SCOPE_TARGET
    weights[rows] = np.linalg.solve(gram, targets)
    return weights


def _fitted_rows(labels: Ints) -> Ints:
    """All rows, or where they are too many, about that many spread evenly over each of the sorted labels."""
    stride = math.ceil(len(labels) / MAX_RIDGE_ROWS)
    return np.flatnonzero((np.arange(len(labels)) - np.searchsorted(labels, labels)) % stride == 0)


def _global_ridge(weights: Product, sharpness: Floats, matches: Matches) -> Floats:
    return weights(kernel(matches.distinct, sharpness))


def _local_ridge(settings: Floats, sharpness: Floats, matches: Matches) -> Floats:
    """Each text has a solve of its own, so no sum depends on the batch."""
    bank, cosines, (count, ridge, target) = matches.bank, matches.distinct, settings.tolist()
    size = min(int(count), len(bank.distinct))
    nearest = np.sort(np.argpartition(cosines, -size, axis=1)[:, -size:])
    vectors = bank.distinct[nearest].astype(np.float32)
    products = vectors @ vectors.mT
    lengths = np.sqrt(products.diagonal(axis1=1, axis2=2)).clip(min=1)
    gram = kernel(products / (lengths[:, None] * lengths[..., None]), sharpness) + ridge * np.eye(size)
    texts = np.arange(len(cosines))[:, None]
    votes = np.linalg.solve(gram, kernel(cosines[texts, nearest], sharpness)[..., None])[..., 0]
    sums = np.zeros(matches.best.shape, np.float32)
    np.add.at(sums, (texts, np.searchsorted(bank.groups, nearest, side="right") - 1), votes)
    own = sums[:, : bank.intents]
    return own + target * sums[:, [bank.intents]] if bank.has_out_of_scope else own


class Regression(NamedTuple):
    """The fitted arrays, in the forms that scoring needs."""

    ridge: Callable[[Matches], Floats]  # gives (texts, intents)
    imbalance_penalties: Floats
    # The two shares in an intent's score, and in the in-scope one if it differs.
    mixes: list[tuple[Floats, Floats]]
    background_penalty: Floats
    min_rewording_cosine: Floats

    @classmethod
    def of(cls, fitted: Fitted) -> "Regression":
        sharpness = _scalar(fitted["sharpness"])
        return cls(
            partial(_global_ridge, Product(fitted["weights"]), sharpness)
            if "weights" in fitted
            else partial(_local_ridge, fitted["local"], sharpness),
            fitted["imbalance_penalties"][None],
            [
                (_scalar(1 - share), _scalar(share))
                for share in dict.fromkeys(fitted["ridge_shares"].tolist())
            ],
            _scalar(fitted["background_penalty"]),
            _scalar(fitted["min_rewording_cosine"]),
        )


def nearest_and_ridge(embeddings: Floats, matches: Matches, fitted: Regression) -> Scores:
    """An example itself scores 1. A text that is nearer to the background, or rewords an out-of-scope one, loses."""
    nearest, ridge = matches.best_of_each_intent(), fitted.ridge(matches)
    mixed = []
    for of_nearest, of_ridge in fitted.mixes:
        mixed.append(np.minimum(of_nearest * nearest + of_ridge * ridge - fitted.imbalance_penalties, _SAME))
        np.putmask(mixed[-1], nearest >= _SAME, _ONE)
    best = np.maximum.reduce(nearest, axis=1)
    penalty = fitted.background_penalty * _lead(matches.best_of_background(), best)
    if matches.bank.has_out_of_scope:
        penalty += _lead(matches.best_out_of_scope(), np.maximum(best, fitted.min_rewording_cosine))
    return Scores(np.maximum.reduce(mixed[-1], axis=1) - penalty, mixed[0])


def _lead(rival: Floats, best: Floats) -> Floats:
    """The share of the distance to the best example by which a rival is nearer: 0 if it is not, 1 at the rival."""
    return np.maximum(rival - best, _ZERO) / np.maximum(_ONE - best, _MIN_DISTANCE)


KERNEL = Scorer(nearest_and_ridge, learn_from_bank=fit_ridge, prepare=Regression.of, editable=True)
