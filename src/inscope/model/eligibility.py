"""Which intents may answer a message: those that the caller names, and whose contexts are active."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import log

import numpy as np
from numpy.typing import NDArray

from inscope.errors import look_up
from inscope.model.index import Nearest
from inscope.model.state import ModelState
from inscope.scoring.features import Features, Ints
from inscope.scoring.products import cosines
from inscope.scoring.scorers import SCORERS
from inscope.scoring.scorers.base import Scores

Names = Iterable[str] | None


@dataclass(frozen=True)
class Eligibility:
    """Each array runs over the model's intents."""

    allowed: NDArray[np.bool_]
    matched: Ints  # of an allowed intent: how many of the given contexts it needs


def eligibility_of(state: ModelState, only: Names, contexts: Names) -> Eligibility | None:
    """None where the arguments change nothing. A context that no intent needs is no mistake: bots have many."""
    if only is None and contexts is None:
        return None
    places = {intent: place for place, intent in enumerate(state.index.intents)}
    allowed, needs = np.full(len(places), only is None), np.zeros(len(places), np.intp)
    for name in _listed(only):
        allowed[look_up(places, name, "intent")] = True
    if contexts is not None:
        active = {name.casefold() for name in _listed(contexts)}
        for intent, needed in state.contexts.items():
            allowed[places[intent]] &= all(name.casefold() in active for name in needed)
            needs[places[intent]] = len(needed)
    return None if allowed.all() and not needs.any() else Eligibility(allowed, needs * allowed)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


def restricted(
    state: ModelState, eligibility: Eligibility, features: Features, scores: Scores, closest: list[Nearest]
) -> Scores:
    """The scores of rows that only the allowed intents may answer.

    A row loses what its best intent leads the best allowed one by, and is rejected where that lead is clear.
    The exception is counterparts: intents that share an example, such as "yes", under different contexts.
    They split that example's weight in no useful proportion, so one may take the other's score.
    """
    index, allowed, temperature = state.index, eligibility.allowed, state.calibration.temperature
    settings = index.settings
    intents, best = scores.intents.copy(), scores.intents.max(axis=1)
    substituted = np.zeros(len(intents), bool)

    def examples_of(intent: int) -> NDArray[np.int8]:
        start, end = index.bank.starts[intent : intent + 2]
        return index.bank.runs[index.bank.run_of_row[start] : index.bank.run_of_row[end - 1] + 1]

    @cache
    def are_counterparts(one: int, other: int) -> bool:
        if state.contexts.get(index.labels[one]) == state.contexts.get(index.labels[other]):
            return False
        shared = cosines(examples_of(other).astype(np.float32), examples_of(one)).max()
        return bool(shared >= settings.min_shared_cosine)

    for row in range(len(intents) if state.contexts and allowed.any() else 0):
        first, runner_up = intents[row].argmax(), np.where(allowed, intents[row], -np.inf).argmax()
        rivals = {runner_up, *np.flatnonzero(eligibility.matched)}
        counterparts = [other for other in rivals if are_counterparts(first, other)]
        for other in counterparts if SCORERS[index.scorer].editable else ():  # those scores are cosines
            own = cosines(features.embeddings[[row]], examples_of(int(other))).max()
            borrowed = best[row] - settings.distance_penalty * (closest[row][0][1] - own)
            intents[row, other] = max(intents[row, other], borrowed)
        substituted[row] = np.where(allowed, intents[row], -np.inf).argmax() in counterparts

    leads = best - intents.max(axis=1, where=allowed, initial=-np.inf)
    rejected = (leads > temperature * log(settings.clear_odds)) & ~substituted
    priorities = (temperature * log(settings.context_odds) * eligibility.matched).astype(intents.dtype)
    return Scores(np.where(rejected, -np.inf, scores.in_scope - leads), intents + priorities)
