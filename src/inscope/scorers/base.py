"""What a scorer is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from inscope.features import Features, Floats, Ints
from inscope.scorers.bank import Matches

Fitted = Mapping[str, Floats]
"""What a scorer learned from the examples. It is saved with the model."""


class Scores(NamedTuple):
    in_scope: Floats  # (texts,): higher is more in scope; the threshold applies to this
    intents: Floats  # (texts, intents): the highest names the intent


@dataclass(frozen=True)
class Scorer:
    score: Callable[[Features, Matches, Fitted], Scores]
    fit: Callable[[Features, Ints], Fitted] = lambda features, labels: {}  # on in-scope examples
    # Whether no score can fall when in-scope examples are added. Only then may calibration rows join them.
    monotone: bool = False
