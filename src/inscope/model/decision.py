"""Scoring messages, and deciding on them. Prediction, calibration and every report go through here."""

from dataclasses import replace
from math import inf

import numpy as np

from inscope.model.eligibility import Eligibility, restricted
from inscope.model.message_scores import MessageScores, pooled
from inscope.model.messages import Messages
from inscope.model.prediction import Reason
from inscope.model.state import ModelState
from inscope.scoring.calibration import Calibration, accepts
from inscope.scoring.error_budget import leads_of
from inscope.scoring.features import OUTSIDE, Floats, Ints


def answer_messages(
    state: ModelState, messages: Messages, eligibility: Eligibility | None, neighbours: int = 1
) -> tuple[MessageScores, Ints]:
    """Score and decide, among the eligible intents. The others score −inf."""
    index, calibration = state.index, state.calibration
    rows, closest = index.score(messages.features, neighbours)
    scores = pooled(index, messages, rows, closest)
    answers = _by_thresholds(scores, calibration)
    if eligibility is None:
        return _without_unsure(calibration, scores, answers, scores.intents)

    rows = restricted(state, eligibility, messages.features, rows, closest)
    eligible, accepted = pooled(index, messages, rows, closest), answers != OUTSIDE
    intents = np.where(eligibility.allowed, eligible.intents, -np.inf)
    # A message that is rejected anyway keeps its score, its reason and the intent whose threshold it missed.
    best = np.where(eligible.best != OUTSIDE, intents.argmax(axis=1), OUTSIDE)
    scores = replace(
        eligible,
        in_scope=np.where(accepted, eligible.in_scope, scores.in_scope),
        intents=intents,
        best=np.where(accepted, best, scores.best),
        reasons=[
            "ineligible" if was else reason for was, reason in zip(accepted, scores.reasons, strict=True)
        ],
    )
    answers = np.where(accepted, _by_thresholds(scores, calibration), OUTSIDE)
    # A message may be about an intent that the caller left out, but not about one whose context is inactive.
    inactive = ~eligibility.allowed & np.array([intent in state.contexts for intent in index.intents])
    rivals = np.where(inactive, eligible.intents.min(axis=1, keepdims=True), eligible.intents)
    return _without_unsure(calibration, scores, answers, rivals)


def decide(scores: MessageScores, rule: Calibration | float) -> Ints:
    """Each message's intent, or OUTSIDE where it is rejected: by a model's budgets, or by a given threshold."""
    if isinstance(rule, Calibration):
        return _without_unsure(rule, scores, _by_thresholds(scores, rule), scores.intents)[1]
    return np.where(accepts(scores.in_scope, rule), scores.best, OUTSIDE)


def _by_thresholds(scores: MessageScores, calibration: Calibration) -> Ints:
    return np.where(calibration.accepts(scores.in_scope, scores.best), scores.best, OUTSIDE)


def _without_unsure(
    calibration: Calibration, scores: MessageScores, answers: Ints, rivals: Floats
) -> tuple[MessageScores, Ints]:
    """Decline the answers that the error budget cannot afford. `rivals` scores the intents that each must lead."""
    if (budget := calibration.error_budget) is None:
        return scores, answers
    sure = budget.is_sure(scores.in_scope, leads_of(rivals, answers))
    if sure.all():
        return scores, answers
    unsure = (~sure & (answers != OUTSIDE)).tolist()
    reasons: list[Reason] = [
        "unsure" if is_so else reason for is_so, reason in zip(unsure, scores.reasons, strict=True)
    ]
    return replace(scores, reasons=reasons), np.where(sure, answers, OUTSIDE)


def reported(in_scope: Floats, threshold: float) -> Floats:
    """The scores as users see them."""
    return np.where(in_scope == -inf, lowest_score(threshold), in_scope.astype(np.float64))


def lowest_score(threshold: float) -> float:
    """The finite number below the threshold that stands for −inf."""
    return min(-1.0, threshold - 1)
