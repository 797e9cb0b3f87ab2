"""How a label is asked for, spelled, and found again in what a model wrote (Tang, §5 and §6.2.3)."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inscope.data.dataset import as_words
from inscope.scoring.features import NO_LABEL, Floats

CUE = ". ask for"


class Completion(NamedTuple):
    text: str
    probabilities: Sequence[float]  # of its tokens


def spell_labels(intents: Sequence[str]) -> list[str]:
    """Spell each intent as plain words. Intents that come out alike get a numeric suffix."""
    labels: dict[str, None] = {}
    for intent in intents:
        label = words = as_words(intent) or intent
        copies = 1
        while label in labels:
            copies += 1
            label = f"{words} {copies}"
        labels[label] = None
    return list(labels)


def match_labels(outputs: Sequence[Completion], labels: Sequence[str]) -> Floats:
    """Score as (outputs, labels): the mean token probability for the longest label found, else NO_LABEL."""
    labels = [_normalised(label) for label in labels]
    scores = np.full((len(outputs), len(labels)), NO_LABEL)
    for row, output in enumerate(outputs):
        text = _normalised(output.text)
        if found := [(-len(label), text.find(label), n) for n, label in enumerate(labels) if label in text]:
            scores[row, min(found)[-1]] = statistics.fmean(output.probabilities)
    return scores


def _normalised(text: str) -> str:
    return " ".join(text.lower().split())
