"""What an encoder makes of texts. Scorers, calibration and reports see nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]

OUTSIDE = -1  # the class of out-of-scope rows and of rejections
NO_LABEL = -1.0  # every logit of a text for which a model wrote no label


@dataclass(frozen=True)
class TokenVectors:
    """One text's tokens, special ones included, and a vector for each. In a saved model, those are tag scores."""

    ids: list[int]
    vectors: Floats  # (tokens, width)


@dataclass(frozen=True)
class Features:
    embeddings: Floats  # (texts, width)
    layers: Floats | None = None  # (texts, layers, encoder width)
    logits: Floats | None = None  # (texts, intents)
    classifier_input: Floats | None = None  # (texts, its width): what the logits are a linear map of
    sampled_logits: Floats | None = None  # (texts, passes, intents), with dropout on; from torch alone
    tokens: NDArray[Any] | None = None  # (texts,) of TokenVectors, from a model with a tagger

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: slice | Ints | list[int]) -> "Features":
        return Features(**{name: array[rows] for name, array in self.arrays().items()})

    def arrays(self) -> dict[str, Floats]:
        return {name: array for name, array in vars(self).items() if array is not None}

    @staticmethod
    def join(parts: Sequence["Features"]) -> "Features":
        if len(parts) == 1:
            return parts[0]
        names = parts[0].arrays()
        return Features(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt(np.add.reduce(vectors * vectors, axis=-1, keepdims=True)), 1e-12)


def log_softmax(values: Floats) -> Floats:
    """Along the last axis, in float64."""
    shifted = values.astype(np.float64) - values.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
