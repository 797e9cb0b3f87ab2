"""Texts → Predictions, for the library, the command line and the server alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from inscope.model.decision import decide, reported, score_messages
from inscope.model.messages import read_messages
from inscope.model.prediction import Candidate, Neighbour, Prediction
from inscope.model.state import ModelState
from inscope.scoring.bank import highest
from inscope.scoring.features import OUTSIDE, Floats, log_softmax


def predict(state: ModelState, texts: Sequence[str], top: int) -> Iterator[Prediction]:
    index, calibration = state.index, state.calibration
    scores = score_messages(index, read_messages(state.encoder, texts), neighbours=top)
    answers = decide(scores, calibration.threshold).tolist()

    shown = reported(scores.in_scope, calibration.threshold).tolist()
    ranked, confidences = highest(np.exp(log_softmax(scores.intents / calibration.temperature)), top)
    for message, (text, answer) in enumerate(zip(texts, answers, strict=True)):
        best = zip(ranked[message], confidences[message], strict=True) if scores.nearest[message] else ()
        candidates = [Candidate(index.labels[intent], confidence) for intent, confidence in best]
        nearest = [
            Neighbour(index.texts[row] if index.texts else None, index.labels[index.bank.labels[row]], cosine)
            for row, cosine in scores.nearest[message]
        ]
        if answer == OUTSIDE:
            yield Prediction(text, None, False, shown[message], scores.reasons[message], candidates, nearest)
        else:
            choices = _did_you_mean(index.labels, scores.intents[message], calibration.margin)
            yield Prediction(
                text, index.labels[answer], True, shown[message], None, candidates, nearest, choices
            )


def _did_you_mean(labels: list[str], intent_scores: Floats, margin: float | None) -> list[str]:
    """The plausible intents, best first. Empty where only one is plausible, or the model never asks."""
    if margin is None:
        return []
    plausible = int(np.sum(intent_scores.max() - intent_scores <= margin))
    return [labels[i] for i in np.argsort(-intent_scores, kind="stable")[:plausible]] if plausible > 1 else []
