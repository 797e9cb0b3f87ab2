"""Describing a decision: its candidates and their confidences, the nearest examples, and "did you mean"."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from inscope.model.decision import answer_messages, lowest_score
from inscope.model.eligibility import Eligibility
from inscope.model.message_scores import MessageScores
from inscope.model.messages import read_messages
from inscope.model.prediction import Candidate, Neighbour, Prediction
from inscope.model.state import ModelState
from inscope.scoring.bank import highest
from inscope.scoring.features import OUTSIDE, Floats, Ints


def describe(
    state: ModelState,
    texts: Sequence[str],
    scores: MessageScores,
    answers: Ints,
    top: int,
    eligibility: Eligibility | None,
) -> Iterator[Prediction]:
    index, calibration, labels = state.index, state.calibration, state.index.labels
    count = top if eligibility is None else min(top, int(eligibility.allowed.sum()))
    rows = zip(texts, answers.tolist(), scores.in_scope.tolist(), scores.best.tolist(), strict=True)
    ranked, confidences = _likeliest(scores.intents, count, calibration.temperature)
    for message, (text, answer, score, best) in enumerate(rows):
        closest, accepted = scores.nearest[message], answer != OUTSIDE
        intents = [labels[intent] for intent in ranked[message]] if closest else ()
        yield Prediction(
            text=text,
            intent=labels[answer] if accepted else None,
            in_scope=accepted,
            score=score if score > -inf else lowest_score(calibration.threshold),
            reason=None if accepted else scores.reasons[message],
            candidates=list(map(Candidate, intents, confidences[message])),
            nearest=[
                Neighbour(index.texts[row] if index.texts else None, labels[index.bank.labels[row]], cosine)
                for row, cosine in closest
            ],
            did_you_mean=_did_you_mean(labels, scores.intents[message], calibration.margin)
            if accepted and calibration.margin is not None
            else [],
            threshold=calibration.own.get(best, calibration).threshold if score > -inf else None,
        )


def _likeliest(scores: Floats, count: int, temperature: float) -> tuple[list[list[int]], list[list[float]]]:
    """Each message's best intents, and their shares of a softmax over all."""
    if not count:
        return [[]] * len(scores), [[]] * len(scores)
    odds = np.exp(np.subtract(scores, np.maximum.reduce(scores, 1, keepdims=True), dtype=float) / temperature)
    return highest(odds / np.add.reduce(odds, 1, keepdims=True), count)


def prediction_for(state: ModelState, text: str, top: int, eligibility: Eligibility | None) -> Prediction:
    """The answer to a text that takes a message's place, such as its one eligible request."""
    scores, answers = answer_messages(state, read_messages(state.encoder, [text]), eligibility, top)
    return next(describe(state, [text], scores, answers, top, eligibility))


def _did_you_mean(labels: list[str], intent_scores: Floats, margin: float) -> list[str]:
    """The plausible intents, best first. Empty where only one is plausible."""
    plausible = int(np.sum(intent_scores.max() - intent_scores <= margin))
    return [labels[i] for i in np.argsort(-intent_scores, kind="stable")[:plausible]] if plausible > 1 else []
