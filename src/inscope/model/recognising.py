"""Telling which messages a model was trained on."""

from collections.abc import Sequence

from inscope.data.words import message_key
from inscope.model.state import ModelState
from inscope.scoring.bank import SAME
from inscope.scoring.features import Features

PUNCTUATION = " .,!?"


def are_examples(state: ModelState, texts: Sequence[str]) -> list[bool]:
    """Whether each text is one of the model's examples, but for case, spacing and punctuation."""
    if (keys := state.index.row_keys()) is not None:
        held = set(keys)
        return [message_key(text) in held for text in texts]
    if not texts:
        return []
    # Without keys, a text is known by its vector, with or without its last punctuation.
    cosines = [
        _nearest(state, state.encoder.encode(each))
        for each in (texts, [text.rstrip(PUNCTUATION) or text for text in texts])
    ]
    return [max(pair) >= SAME for pair in zip(*cosines, strict=True)]


def _nearest(state: ModelState, features: Features) -> list[float]:
    return [cosine for [(_, cosine)] in state.index.score(features)[1]]
