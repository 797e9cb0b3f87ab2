"""Finding the several requests of one message, among its clauses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from math import log2
from typing import NamedTuple

import numpy as np

from inscope.model.decision import answer_messages
from inscope.model.description import prediction_for
from inscope.model.eligibility import Eligibility
from inscope.model.messages import Messages, read_messages
from inscope.model.prediction import Prediction, Reason, Request
from inscope.model.state import ModelState
from inscope.scoring.bank import SAME
from inscope.scoring.features import OUTSIDE
from inscope.text.cutting import Clause, clauses_of
from inscope.text.normalising import ADDRESS
from inscope.text.stance import Reading

# A clause is a further request only if it is accepted, and reaches a minimum that depends on how it is joined.
# "Also" announces a request, so the threshold is enough.
ANNOUNCING = re.compile(r"also|plus|then|additionally|after that|by the way|btw", re.IGNORECASE)
# A condition, a reason, or the writer's address.
ASKS_NOTHING = re.compile(
    rf"^(?:if|since|because|although|though|unless)\b|\bis:? (?:{ADDRESS.pattern})$", re.IGNORECASE
)


class _Answer(NamedTuple):
    """What the model makes of one clause alone."""

    intent: str | None  # None when rejected
    score: float
    reason: Reason | None
    small_talk: bool


def with_requests(
    state: ModelState,
    predictions: Sequence[Prediction],
    read: Messages,
    top: int,
    eligibility: Eligibility | None,
) -> list[Prediction]:
    """Give each accepted message its requests. If an ineligible one outweighed the rest, the best of those answers."""
    answered = list(predictions)
    clauses = {
        place: own
        for place, prediction in enumerate(predictions)
        if (own := _clauses(state, prediction, read.readings[place]))
    }
    if clauses:
        texts = [answered[place].text[c.start : c.end] for place, own in clauses.items() for c in own]
        answers = _answers(state, texts, read, eligibility)
        for place, own in clauses.items():
            message = answered[place]
            several = _several(state, message, own, list(islice(answers, len(own))))
            if several and not message.in_scope:
                best = max(several, key=lambda request: request.score)
                answered[place] = replace(
                    prediction_for(state, best.text, top, eligibility), text=message.text
                )
            if answered[place].in_scope:
                answered[place].requests.extend(several)
    for each in answered:
        if each.intent is not None and not each.requests:
            each.requests.append(Request(each.text, 0, len(each.text), each.intent, each.score))
    return answered


def _clauses(state: ModelState, prediction: Prediction, reading: Reading) -> list[Clause]:
    """A model that does not normalise its texts reads each message whole, and so does any with its own examples."""
    reader = state.encoder.reader
    if reader.normaliser is None or prediction.reason not in (None, "ineligible"):
        return []
    clauses = clauses_of(prediction.text, reader.english, reader.cutting)
    # A part that is an example scores less than the example would.
    if not clauses or (
        prediction.nearest[0].similarity >= SAME and (prediction.score >= SAME or not prediction.in_scope)
    ):
        return []
    # Some clauses refuse only beside the others, as does the first of "it isn't lost, it's cracked".
    if reading.asked:
        clauses = [
            c for c in clauses if not any(c.start in own and c.end - 1 in own for own in reading.refusals)
        ]
    return clauses if len(clauses) > 1 else []


def _answers(
    state: ModelState, texts: list[str], earlier: Messages, eligibility: Eligibility | None
) -> Iterator[_Answer]:
    index, messages = state.index, read_messages(state.encoder, texts, earlier=earlier)
    lenient = replace(state.calibration, threshold=state.calibration.clause_threshold)
    scores, answers = answer_messages(replace(state, calibration=lenient), messages, eligibility)
    small_talk, wholes = np.isin(answers, index.small_talk), messages.wholes()
    small_talk[wholes.owners] |= index.are_pleasantries(wholes.features.embeddings)
    for place, answer in enumerate(answers):
        intent, reason = (None, scores.reasons[place]) if answer == OUTSIDE else (index.labels[answer], None)
        yield _Answer(intent, float(scores.in_scope[place]), reason, bool(small_talk[place]))


def _several(
    state: ModelState, message: Prediction, clauses: list[Clause], answers: list[_Answer]
) -> list[Request]:
    """A request for each distinct intent of the clauses. Empty unless the message asks for several things."""
    asking, details = {}, set()
    for place, (intent, score, reason, small_talk) in enumerate(answers):
        if small_talk or reason not in (None, "low_score", "unsure"):
            continue
        text = message.text[clauses[place].start : clauses[place].end]
        stands_alone = score >= _min_score(state, clauses, place) and not ASKS_NOTHING.search(text)
        if intent is not None and (
            intent == message.intent
            or (stands_alone and not _is_fragment(state, message, clauses, answers, place))
        ):
            asking[place] = intent
        else:
            details.add(place)

    requests: dict[str, Request] = {}
    for intent, run in groupby(asking, asking.__getitem__):
        places = list(run)
        first, last = places[0], places[-1]
        # A detail belongs to the request before it in its sentence, or else to the one after.
        while first - 1 in details and not clauses[first].opens_sentence:
            details.remove(first := first - 1)
        while last + 1 in details and not clauses[last + 1].opens_sentence:
            details.remove(last := last + 1)
        start, end, score = clauses[first].start, clauses[last].end, max(answers[p].score for p in places)
        requests.setdefault(intent, Request(message.text[start:end], start, end, intent, score))
    ineligible = any(answer.reason == "ineligible" and not answer.small_talk for answer in answers)
    return list(requests.values()) if len(requests) + ineligible > 1 else []


def _is_fragment(
    state: ModelState, message: Prediction, clauses: list[Clause], answers: list[_Answer], place: int
) -> bool:
    """Whether a clause only completes the message's main request, as in "turn off the hall and kitchen lights".

    Two requests would dilute each other, so the message must also fit better than the clause.
    """
    tagger = state.encoder.reader.stance_tagger
    if tagger is None or answers[place].score >= message.score:
        return False
    main = [
        n for n in (place - 1, place + 1) if 0 <= n < len(clauses) and answers[n].intent == message.intent
    ]
    gaps = [range(clauses[min(place, n)].end, clauses[max(place, n)].start) for n in main]
    return bool(gaps) and any(join in gap for join in tagger.joins(message.text) for gap in gaps)


def _min_score(state: ModelState, clauses: list[Clause], place: int) -> float:
    gap, settings = clauses[place or 1].gap, state.index.settings
    minimum = settings.min_request_score
    if ANNOUNCING.search(gap):
        minimum = min(state.calibration.threshold, minimum)
    elif gap.strip() == ",":
        minimum = settings.min_request_score_after_comma
    return minimum + settings.clause_penalty * log2(len(clauses) / 2)
