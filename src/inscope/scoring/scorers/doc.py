"""DOC's class thresholds (Shu et al., 2017)."""

import numpy as np

from inscope.scoring.bank import Matches
from inscope.scoring.features import Floats, Ints
from inscope.scoring.scorers.base import Fitted, Scorer, Scores


def fit_thresholds(logits: Floats, labels: Ints) -> Fitted:
    """max(0.5, 1 − 3σ) for each intent, where σ² is the mean of (1 − p)² over its own examples."""
    shortfalls = 1 - _sigmoid(logits)[np.arange(len(labels)), labels]
    deviations = np.sqrt(np.bincount(labels, np.square(shortfalls)) / np.bincount(labels))
    return {"thresholds": np.maximum(0.5, 1 - 3 * deviations)}


def best_margin(logits: Floats, matches: Matches, fitted: Fitted) -> Scores:
    """The most by which an intent's sigmoid clears its threshold. DOC accepts from 0 up."""
    return Scores((_sigmoid(logits) - fitted["thresholds"]).max(axis=1), logits)


def _sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits.astype(np.float64) / 2)) / 2


DOC = Scorer(best_margin, fit_thresholds, reads="logits", own_threshold=0)
