"""Texts → Predictions: the one path that the library, the command line and the server share."""

from collections.abc import Iterator, Sequence

import numpy as np

from inscope.model.prediction import Candidate, Neighbour, Prediction, Reason
from inscope.model.state import ModelState
from inscope.model.tokenizer import MAX_CHARACTERS, Tokenizer, Tokens
from inscope.scoring.bank import highest
from inscope.scoring.features import Features, Floats, log_softmax


def answer(state: ModelState, texts: Sequence[str], top: int) -> list[Prediction]:
    screened = [screen(state.encoder.tokenizer, text) for text in texts]
    readable = {place: tokens for place, tokens in enumerate(screened) if isinstance(tokens, list)}
    scored: Iterator[Prediction] = iter(())
    if readable:
        scored = _decide(
            state, [texts[place] for place in readable], state.encoder([*readable.values()]), top
        )
    return [
        next(scored) if isinstance(outcome, list) else _unscored(state, text, outcome)
        for text, outcome in zip(texts, screened, strict=True)
    ]


def screen(tokenizer: Tokenizer, text: str) -> Tokens | Reason:
    """The text's tokens, or why there is nothing to score."""
    if not isinstance(text, str):
        raise TypeError(f"A text must be a str, not {type(text).__name__}: {text!r}")
    if len(text) > MAX_CHARACTERS:
        return "too_long"
    [tokens] = tokenizer([text])
    if tokenizer.is_blank(tokens):
        return "blank"
    return "unreadable" if tokenizer.is_unreadable(tokens) else tokens


def _unscored(state: ModelState, text: str, reason: Reason) -> Prediction:
    return Prediction(text, None, False, min(-1.0, state.calibration.threshold - 1), reason, [], [])


def _decide(state: ModelState, texts: list[str], features: Features, top: int) -> Iterator[Prediction]:
    index, threshold = state.index, state.calibration.threshold
    remaining = iter(texts)
    for scores, matches in index.score_batches(features):
        confidences = np.exp(log_softmax(scores.intents / state.calibration.temperature))
        best = zip(*highest(confidences, top), *highest(matches.similarities, top), strict=True)
        for score, named, intent_scores, (intents, confidence, rows, similarity) in zip(
            scores.in_scope.tolist(), scores.named, scores.intents, best, strict=True
        ):
            if not named:
                yield _unscored(state, next(remaining), "no_label")
                continue
            candidates = [Candidate(index.labels[i], c) for i, c in zip(intents, confidence, strict=True)]
            nearest = [
                Neighbour(
                    index.texts[row] if index.texts else None, index.labels[index.bank.labels[row]], alike
                )
                for row, alike in zip(rows, similarity, strict=True)
            ]
            reason: Reason | None = None
            if score < threshold:
                reason = "out_of_scope_example" if rows[0] >= index.bank.starts[-1] else "low_score"
            intent = None if reason else candidates[0].intent
            choices = [] if reason else _choices(index.labels, intent_scores, state.calibration.margin)
            yield Prediction(next(remaining), intent, not reason, score, reason, candidates, nearest, choices)


def _choices(labels: list[str], intent_scores: Floats, margin: float | None) -> list[str]:
    """The intents to ask between. None where only one is plausible, or the model never asks."""
    if margin is None:
        return []
    plausible = int(np.sum(intent_scores.max() - intent_scores <= margin))
    return [labels[i] for i in np.argsort(-intent_scores, kind="stable")[:plausible]] if plausible > 1 else []
