"""How well scores tell in-scope text from out-of-scope text. In scope is the positive class."""

from dataclasses import dataclass

import numpy as np

from inscope.features import Floats


@dataclass(frozen=True)
class Detection:
    """Fractions. All are None unless there are scores of both kinds."""

    auroc: float | None = None
    fpr95: float | None = None
    eer: float | None = None
    detection_error: float | None = None
    aupr_in: float | None = None
    aupr_out: float | None = None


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


def share(hits: np.ndarray) -> float | None:
    return float(hits.mean()) if len(hits) else None
