"""Scores from a classifier's logits, or from several passes of it with dropout on (Tang, §4)."""

from collections.abc import Callable

import numpy as np

from inscope.scoring.bank import Matches
from inscope.scoring.features import Floats, log_softmax
from inscope.scoring.scorers.base import Fitted, Scorer, Scores


def top_probability(probabilities: Floats) -> Floats:
    return probabilities.max(axis=1)


def negative_entropy(probabilities: Floats) -> Floats:
    """Σ p log p"""
    return (probabilities * np.log(probabilities.clip(min=1e-300))).sum(axis=1)


def of_softmax(measure: Callable[[Floats], Floats], temperature: float = 1, reads: str = "logits") -> Scorer:
    """A measure of softmax(logits / T), averaged first over passes where there are several.

    In float64, since a high T crowds every probability near 1 / K. ODIN's input perturbation is left out.
    """

    def formula(logits: Floats, matches: Matches, fitted: Fitted) -> Scores:
        passes = logits.astype(np.float64).reshape(len(logits), -1, logits.shape[-1])
        probabilities = np.exp(log_softmax(passes / temperature)).mean(axis=1)
        return Scores(measure(probabilities), passes.mean(axis=1))

    return Scorer(formula, reads=reads)


def energy(logits: Floats, matches: Matches, fitted: Fitted) -> Scores:
    """log Σ exp logits (Liu et al., 2020)"""
    return Scores(np.logaddexp.reduce(logits.astype(np.float64), axis=1), logits)


def max_logit(logits: Floats, matches: Matches, fitted: Fitted) -> Scores:
    """The highest logit. For a model that writes labels, it is the score of the one written."""
    return Scores(logits.max(axis=1), logits)


ENERGY = Scorer(energy, reads="logits")
MAX_LOGIT = Scorer(max_logit, reads="logits")
