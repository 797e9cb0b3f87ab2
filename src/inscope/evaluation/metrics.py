"""How well scores tell in-scope text from out-of-scope text. In scope is the positive class."""

import warnings
from dataclasses import dataclass

import numpy as np

from inscope.scoring.features import OUTSIDE, Floats, Ints


@dataclass(frozen=True)
class Detection:
    """Threshold-free metrics, as fractions. All are None without both in-scope and out-of-scope scores."""

    auroc: float | None = None
    fpr95: float | None = None
    eer: float | None = None
    detection_error: float | None = None
    aupr_in: float | None = None
    aupr_out: float | None = None


@dataclass(frozen=True)
class Decisions:
    """Metrics at a threshold, as fractions. One is None where the rows cannot measure it."""

    false_reject: float | None
    oos_recall: float | None
    open_accuracy: float
    macro_f1: float
    mcc: float | None


def detection(inside: Floats, outside: Floats) -> Detection:
    """Metrics that need no threshold, from the scores of in-scope and of out-of-scope rows."""
    from sklearn.metrics import auc, average_precision_score, roc_curve

    if not len(inside) or not len(outside):
        return Detection()
    scores = np.concatenate([inside, outside])
    is_inside = np.arange(len(scores)) < len(inside)
    false_accepts, true_accepts, _ = roc_curve(is_inside, scores)
    false_rejects = 1 - true_accepts
    return Detection(
        auroc=float(auc(false_accepts, true_accepts)),
        fpr95=float(np.mean(outside >= np.sort(inside)[len(inside) // 20])),
        eer=float(np.interp(0, false_accepts - false_rejects, false_accepts)),
        detection_error=float(np.min(false_accepts + false_rejects) / 2),
        aupr_in=float(average_precision_score(is_inside, scores)),
        aupr_out=float(average_precision_score(~is_inside, -scores)),
    )


def decisions(truth: Ints, answers: Ints) -> Decisions:
    """Metrics of the final answers, with OUTSIDE counted as one more class."""
    from sklearn.metrics import f1_score

    inside, rejected = truth != OUTSIDE, answers == OUTSIDE
    with warnings.catch_warnings(action="ignore"):  # scikit-learn warns when there are many small classes
        return Decisions(
            false_reject=share(rejected[inside]),
            oos_recall=share(rejected[~inside]),
            open_accuracy=float(np.mean(answers == truth)),
            macro_f1=float(f1_score(truth, answers, average="macro")),
            mcc=_matthews(truth, answers),
        )


def _matthews(truth: Ints, answers: Ints) -> float | None:
    """From each class's counts (Gorodkin 2004), where scikit-learn would hold a table of all pairs of classes."""
    rows, classes = len(truth), max(truth.max(), answers.max()) - OUTSIDE + 1
    wanted, given = (np.bincount(each - OUTSIDE, minlength=classes) for each in (truth, answers))
    variances = float(rows**2 - wanted @ wanted) * float(rows**2 - given @ given)
    return float((rows * np.sum(truth == answers) - wanted @ given) / variances**0.5) if variances else None


def fpr_at_full_accuracy(right: Floats, outside: Floats) -> float | None:
    """Tang's Table 5: out-of-scope rows accepted at the highest threshold that loses no right answer."""
    return share(outside >= right.min()) if len(right) else None


def share(hits: np.ndarray) -> float | None:
    return float(hits.mean()) if len(hits) else None
