"""What a scorer is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inscope.scoring.bank import Bank, Matches
from inscope.scoring.features import NO_LABEL, Features, Floats, Ints

Fitted = Mapping[str, Floats]
"""What a scorer learned from the examples. It is saved with the model."""


class Scores(NamedTuple):
    in_scope: Floats  # (texts,): higher is more in scope; the threshold applies to this
    intents: Floats  # (texts, intents): the highest names the intent

    @property
    def named(self) -> np.ndarray:
        """(texts,): whether any intent is named. Only a model that writes freely can fail to."""
        return (self.intents != NO_LABEL).any(axis=1)


@dataclass(frozen=True)
class Scorer:
    """Two functions on the one field of Features that it `reads`."""

    formula: Callable[[Floats, Matches, Any], Scores]
    learn: Callable[[Floats, Ints], Fitted] | None = None
    learn_from_bank: Callable[[Bank], Fitted] | None = None  # such a scorer's bank gets a background
    prepare: Callable[[Fitted], Any] = dict  # makes the formula's last argument, once for an index
    reads: str = "embeddings"
    editable: bool = False  # whether the bank is all it needs, so that examples can come and go
    own_threshold: float | None = None  # where its paper has a rule, which benchmarks follow

    def fit(self, features: Features, labels: Ints, bank: Bank) -> Fitted:
        """On the features and labels of the in-scope examples, or on the bank."""
        if self.learn_from_bank:
            return self.learn_from_bank(bank)
        in_scope = labels < bank.intents
        return self.learn(getattr(features, self.reads)[in_scope], labels[in_scope]) if self.learn else {}

    def score(self, features: Features, matches: Matches, prepared: Any) -> Scores:
        return self.formula(getattr(features, self.reads), matches, prepared)
