"""Scoring messages, and deciding on them. Prediction, calibration and every report go through here."""

from dataclasses import dataclass

import numpy as np

from inscope.model.index import Index, Nearest
from inscope.model.messages import Messages
from inscope.model.pooling import pool
from inscope.model.prediction import Reason
from inscope.scoring.calibration import accepts
from inscope.scoring.features import OUTSIDE, Floats, Ints


@dataclass(frozen=True)
class MessageScores:
    """All that a decision needs but the threshold. The first axis of each field runs over the messages."""

    in_scope: Floats  # −inf for a message that no threshold lets in
    intents: Floats  # (messages, intents)
    best: Ints  # the intent with the highest score, or OUTSIDE where there is none
    reasons: list[Reason]  # why each message is rejected, if it is
    nearest: list[Nearest]


def score_messages(index: Index, messages: Messages, neighbours: int = 1) -> MessageScores:
    scores, closest = index.score(messages.features, neighbours)
    in_scope = np.full(len(messages), -np.inf, scores.in_scope.dtype)
    intents = np.zeros((len(messages), index.bank.intents), scores.intents.dtype)
    reasons: list[Reason] = [reason or "no_label" for reason in messages.unscorable]
    nearest: list[Nearest] = [[] for _ in reasons]
    named = scores.named
    for message, (row, score, reason) in pool(index, messages, scores, closest):
        intents[message] = scores.intents[row]
        if named[row]:
            in_scope[message], reasons[message], nearest[message] = score, reason, closest[row]
    best = np.where(np.isneginf(in_scope), OUTSIDE, intents.argmax(axis=1))
    return MessageScores(in_scope, intents, best, reasons, nearest)


def decide(scores: MessageScores, threshold: float) -> Ints:
    """Each message's intent, or OUTSIDE where it is rejected."""
    return np.where(accepts(scores.in_scope, threshold), scores.best, OUTSIDE)


def reported(in_scope: Floats, threshold: float) -> Floats:
    """The scores as users see them: a finite number below the threshold stands for −inf."""
    return np.where(np.isneginf(in_scope), min(-1.0, threshold - 1), in_scope.astype(np.float64))
