"""Whether a message goes on with the intent of the turn before, as "and tomorrow?" does.

One logistic regression serves every bot. It weighs how well the message fits the previous intent and the others,
whether it is more like a piece of a conversation than a request, its length, and cue words such as "instead".
`tools/follow_ups/fit.py` fits it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log

import numpy as np

from inscope.data.dataset import OUT_OF_SCOPE_LABEL
from inscope.data.words import words_of
from inscope.errors import InscopeError, look_up
from inscope.model.eligibility import Eligibility
from inscope.model.message_scores import score_messages
from inscope.model.messages import Messages
from inscope.model.prediction import Candidate, Prediction, Request
from inscope.model.state import ModelState
from inscope.scoring.bank import SAME
from inscope.scoring.features import Floats
from inscope.scoring.scorers import SCORERS

MAX_OWN_REQUESTS = 1  # a message with more asks for something new


def previous_intent(state: ModelState, previous: str | None, eligibility: Eligibility | None) -> int | None:
    """The intent that a message may go on with. A rejection, small talk and an ineligible intent give none."""
    index = state.index
    is_rejection = previous in index.labels or OUT_OF_SCOPE_LABEL.fullmatch(previous or "")
    if not previous or (is_rejection and previous not in index.intents):
        return None
    intent = look_up({name: place for place, name in enumerate(index.intents)}, previous, "previous intent")
    if not SCORERS[index.scorer].editable:
        raise InscopeError(
            f"This model's scorer, {index.scorer!r}, cannot tell a follow-up. Use a recipe such as 'default'."
        )
    return None if intent in index.small_talk or (eligibility and not eligibility.allowed[intent]) else intent


def with_follow_ups(
    state: ModelState,
    predictions: list[Prediction],
    messages: Messages,
    previous: int | None,
    eligibility: Eligibility | None,
    top: int,
) -> list[Prediction]:
    """Give the previous intent to the messages that go on with it. The others keep their answers."""
    if previous is None:
        return predictions
    model, texts = state.follow_ups, [prediction.text for prediction in predictions]
    # "Yes" belongs to the bot's own intent for it, and "large" to one that needs the active context.
    awaited = [*state.index.small_talk, *(np.flatnonzero(eligibility.matched) if eligibility else ())]
    kept = {state.index.labels[intent] for intent in awaited if intent != previous}
    answers = []
    for prediction, features in zip(predictions, features_of(state, texts, messages, previous), strict=True):
        chance = model.probability(features)
        goes_on = chance > 0.5 and _is_open(prediction) and prediction.intent not in kept
        answers.append(
            _follow_up(prediction, state.index.labels[previous], chance, top) if goes_on else prediction
        )
    return answers


def _is_open(prediction: Prediction) -> bool:
    """A refusal, an unreadable text, several requests and one of the bot's own examples are never follow-ups."""
    return (
        prediction.reason in (None, "low_score", "unsure", "ineligible", "out_of_scope_example")
        and len(prediction.requests) <= MAX_OWN_REQUESTS
        and all(neighbour.similarity < SAME for neighbour in prediction.nearest)
    )


def _follow_up(prediction: Prediction, intent: str, chance: float, top: int) -> Prediction:
    """The message keeps its own score, which no threshold judges. The candidates share what `chance` leaves."""
    confidences = {each.intent: (1 - chance) * each.confidence for each in prediction.candidates}
    first = Candidate(intent, chance + confidences.pop(intent, 0))
    return replace(
        prediction,
        intent=intent,
        in_scope=True,
        reason=None,
        candidates=[first, *(Candidate(*each) for each in confidences.items())][:top],
        did_you_mean=[],
        requests=[Request(prediction.text, 0, len(prediction.text), intent, prediction.score)],
        threshold=None,
        follow_up=True,
    )


def features_of(
    state: ModelState, texts: Sequence[str], messages: Messages, previous: int | Sequence[int]
) -> Iterator[dict[str, float]]:
    """Each message's features by name, among all the intents, eligible or not. An unscorable one has none."""
    scores, wholes = score_messages(state.index, messages), messages.wholes()
    likeness = dict(zip(wholes.owners.tolist(), _likeness(state, wholes.features.embeddings), strict=True))
    for place, (text, intent) in enumerate(zip(texts, np.broadcast_to(previous, len(texts)), strict=True)):
        if place not in likeness:
            yield {}
            continue
        best, own = float(scores.intents[place].max()), float(scores.intents[place, intent])
        words = cue_words(text) or [""]
        fragment, request, pleasantry, other = likeness[place].tolist()
        yield {
            "bias": 1,
            "best": best,
            "previous": own,
            "fragment over request": fragment - request,
            "fragment over pleasantry": fragment - pleasantry,
            "fragment over other": fragment - other,
            "length": log(len(words)),
            f"first: {words[0]}": 1,
            f"last: {words[-1]}": 1,
            **{f"word: {word}": 1 for word in words},
        }


def cue_words(text: str) -> list[str]:
    """The text's words, with "0" for any that has a digit."""
    return ["0" if any(map(str.isdigit, word)) else word for word in words_of(text)]


def _likeness(state: ModelState, embeddings: Floats) -> Floats:
    """(texts, 4): the cosines to the nearest generic fragment, request, pleasantry and other text, or else 0."""
    generic, to_generic, (start, end) = (
        state.index.generic,
        state.index.generic_cosines,
        state.follow_ups.fragments,
    )
    if not (generic and to_generic and len(embeddings)) or len(generic.others) <= end:
        return np.zeros((len(embeddings), 4))
    pleasantries, others = np.split(to_generic(embeddings), [len(generic.pleasantries)], axis=1)
    kinds = (others[:, start:end], others[:, :start], pleasantries, others[:, end:])
    return np.stack([kind.max(axis=1, initial=-1) for kind in kinds], axis=1)
