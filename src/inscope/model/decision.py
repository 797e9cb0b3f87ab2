"""Scoring messages, and deciding on them. Prediction, calibration and every report go through here."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from inscope.model.eligibility import Eligibility, restricted
from inscope.model.index import Index, Nearest
from inscope.model.messages import Messages
from inscope.model.pooling import pool
from inscope.model.prediction import Reason
from inscope.model.state import ModelState
from inscope.scoring.calibration import Calibration, accepts
from inscope.scoring.features import OUTSIDE, Floats, Ints
from inscope.scoring.scorers.base import Scores


@dataclass(frozen=True)
class MessageScores:
    """All that a decision needs but the threshold. The first axis of each field runs over the messages."""

    in_scope: Floats  # −inf for a message that no threshold lets in
    intents: Floats  # (messages, intents)
    best: Ints  # the intent with the highest score, or OUTSIDE where there is none
    reasons: list[Reason]  # why each message is rejected, if it is
    nearest: list[Nearest]


def score_messages(index: Index, messages: Messages, neighbours: int = 1) -> MessageScores:
    return _pooled(index, messages, *index.score(messages.features, neighbours))


def answer_messages(
    state: ModelState, messages: Messages, eligibility: Eligibility | None, neighbours: int = 1
) -> tuple[MessageScores, Ints]:
    """Score and decide, among the eligible intents. The others score −inf."""
    index, calibration = state.index, state.calibration
    rows, closest = index.score(messages.features, neighbours)
    scores = _pooled(index, messages, rows, closest)
    answers = decide(scores, calibration)
    if eligibility is None:
        return scores, answers

    rows = restricted(state, eligibility, messages.features, rows, closest)
    eligible, accepted = _pooled(index, messages, rows, closest), answers != OUTSIDE
    intents = np.where(eligibility.allowed, eligible.intents, -np.inf)
    # A message that is rejected anyway keeps its score and its reason.
    scores = replace(
        eligible,
        in_scope=np.where(accepted, eligible.in_scope, scores.in_scope),
        intents=intents,
        best=np.where(accepted & (eligible.best != OUTSIDE), intents.argmax(axis=1), OUTSIDE),
        reasons=[
            "ineligible" if was else reason for was, reason in zip(accepted, scores.reasons, strict=True)
        ],
    )
    return scores, decide(scores, calibration)


def _pooled(index: Index, messages: Messages, scores: Scores, closest: list[Nearest]) -> MessageScores:
    in_scope, best = [-inf] * len(messages), [OUTSIDE] * len(messages)
    intents = np.zeros((len(messages), index.bank.intents), scores.intents.dtype)
    reasons: list[Reason] = [reason or "no_label" for reason in messages.unscorable]
    nearest: list[Nearest] = [[] for _ in reasons]
    named, firsts = scores.named.tolist(), scores.intents.argmax(axis=1).tolist()
    for message, (row, score, reason) in pool(index, messages, scores, closest):
        intents[message] = scores.intents[row]
        if named[row]:
            in_scope[message], reasons[message], nearest[message] = score, reason, closest[row]
            best[message] = OUTSIDE if score == -inf else firsts[row]
    return MessageScores(
        np.array(in_scope, scores.in_scope.dtype), intents, np.array(best, np.intp), reasons, nearest
    )


def decide(scores: MessageScores, rule: Calibration | float) -> Ints:
    """Each message's intent, or OUTSIDE where it is rejected: by a model's thresholds, or by a given one."""
    if isinstance(rule, Calibration):
        return np.where(rule.accepts(scores.in_scope, scores.best), scores.best, OUTSIDE)
    return np.where(accepts(scores.in_scope, rule), scores.best, OUTSIDE)


def reported(in_scope: Floats, threshold: float) -> Floats:
    """The scores as users see them: a finite number below the threshold stands for −inf."""
    return np.where(in_scope == -inf, min(-1.0, threshold - 1), in_scope.astype(np.float64))
