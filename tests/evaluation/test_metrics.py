"""Against cases worked out by hand."""

from dataclasses import asdict

import numpy as np
import pytest

from inscope.evaluation.metrics import Detection, decisions, detection, fpr_at_full_accuracy
from inscope.scoring.features import OUTSIDE


def figures(inside, outside):
    return asdict(detection(np.array(inside, float), np.array(outside, float)))


def test_interleaved_scores():
    # Falling order: in in out in in out. Thresholds pass (FPR, TPR) = (0, ½), (½, ½), (½, 1).
    assert figures([6, 5, 3, 2], [4, 1]) == pytest.approx(
        {
            "auroc": 6 / 8,
            "fpr95": 1 / 2,
            "eer": 1 / 2,
            "detection_error": 1 / 4,
            "aupr_in": (1 + 1 + 3 / 4 + 4 / 5) / 4,
            "aupr_out": (1 + 2 / 4) / 2,
        }
    )


def test_ties_across_the_two_kinds():
    # The ROC runs (0, ⅓) → (½, 1) in one straight piece, which meets FPR = 1 − TPR at 2/7.
    assert figures([3, 2, 2], [2, 1]) == pytest.approx(
        {
            "auroc": 5 / 6,
            "fpr95": 1 / 2,
            "eer": 2 / 7,
            "detection_error": 1 / 4,
            "aupr_in": 1 / 3 + 2 / 3 * 3 / 4,
            "aupr_out": 1 / 2 + 1 / 2 * 2 / 4,
        }
    )


def test_the_extremes():
    assert list(figures([2, 3], [0, 1]).values()) == [1, 0, 0, 0, 1, 1]
    assert list(figures([1, 1], [1, 1]).values()) == [0.5, 1, 0.5, 0.5, 0.5, 0.5]
    assert detection(np.ones(3), np.ones(0)) == Detection()


@pytest.mark.parametrize(("rows", "fpr95"), [(19, 1), (20, 3 / 4), (39, 3 / 4), (40, 1 / 4)])
def test_fpr95_takes_the_score_at_a_twentieth(rows, fpr95):
    assert figures(range(rows), [0, 1, 1.5, 2])["fpr95"] == fpr95


def test_decisions():
    truth, answers = np.array([0, 0, 1, 1, OUTSIDE, OUTSIDE]), np.array([0, OUTSIDE, 1, 1, OUTSIDE, 1])
    assert asdict(decisions(truth, answers)) == pytest.approx(
        {
            "false_reject": 1 / 4,
            "oos_recall": 1 / 2,
            "open_accuracy": 4 / 6,
            "macro_f1": (2 / 3 + 4 / 5 + 1 / 2) / 3,
            "mcc": (4 * 6 - 12) / np.sqrt((36 - 14) * (36 - 12)),
        }
    )


def test_fpr_at_full_accuracy():
    assert fpr_at_full_accuracy(np.array([5.0, 3.0]), np.array([1.0, 3.0, 4.0, 2.0])) == 1 / 2


def test_the_matthews_correlation_is_scikit_learns():
    from sklearn.metrics import matthews_corrcoef

    rng = np.random.default_rng(0)
    truth = rng.integers(-1, 9, 500)
    answers = np.where(rng.random(500) < 0.6, truth, rng.integers(-1, 12, 500))
    assert decisions(truth, answers).mcc == pytest.approx(matthews_corrcoef(truth, answers))
