"""Nearest-neighbour scores (Cho et al., Eq. 6)."""

from inscope.features import Features
from inscope.scorers.bank import Matches
from inscope.scorers.base import Fitted, Scorer, Scores

OUT_OF_SCOPE_PULL = 2


def nearest_neighbour(features: Features, matches: Matches, fitted: Fitted) -> Scores:
    """The highest cosine to an in-scope example, less twice what an out-of-scope example beats it by."""
    intents = matches.best_of_each_intent()
    best = intents.max(axis=1)
    return Scores(best - OUT_OF_SCOPE_PULL * (matches.best_out_of_scope() - best).clip(min=0), intents)


COSINE = Scorer(nearest_neighbour, monotone=True)
