"""How a label is asked for, spelled, and found again in what a model wrote (Tang, §5 and §6.2.3)."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inscope.data.dataset import as_words
from inscope.scoring.features import NO_LABEL, Floats

CUE = ". ask for"


class Written(NamedTuple):
    text: str
    probabilities: Sequence[float]  # of its tokens


def spelled(intents: Sequence[str]) -> list[str]:
    """Each label as the words that a language model knows. A number tells apart those that come out alike."""
    labels: dict[str, None] = {}
    for intent in intents:
        label = words = as_words(intent) or intent
        copies = 1
        while label in labels:
            copies += 1
            label = f"{words} {copies}"
        labels[label] = None
    return list(labels)


def matched(outputs: Sequence[Written], labels: Sequence[str]) -> Floats:
    """(outputs, labels): the tokens' mean probability at the longest label in each, and NO_LABEL elsewhere."""
    labels = [_plain(label) for label in labels]
    scores = np.full((len(outputs), len(labels)), NO_LABEL)
    for row, output in enumerate(outputs):
        text = _plain(output.text)
        if found := [(-len(label), text.find(label), n) for n, label in enumerate(labels) if label in text]:
            scores[row, min(found)[-1]] = statistics.fmean(output.probabilities)
    return scores


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
