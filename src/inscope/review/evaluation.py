"""How a model does on labelled messages."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from inscope.data import Dataset
from inscope.errors import InscopeError, listing, warn
from inscope.metrics import Detection, detection, share
from inscope.runtime.prediction import Prediction

OUTSIDE = -1  # the class of out-of-scope rows and of rejections


@dataclass(frozen=True, kw_only=True)
class Evaluation(Detection):
    """Fractions, or None where the data cannot tell. docs/evaluation.md defines each."""

    accuracy: float | None
    false_reject: float | None
    oos_recall: float | None
    open_accuracy: float
    macro_f1: float
    mcc: float | None
    in_scope_rows: int
    out_of_scope_rows: int
    unknown_labels: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy} | asdict(self)


def evaluation_of(
    dataset: Dataset, predictions: Sequence[Prediction], intents: Collection[str]
) -> Evaluation:
    from sklearn.metrics import f1_score, matthews_corrcoef

    if not len(dataset):
        raise InscopeError("The test data has no labelled message.")
    classes = {intent: number for number, intent in enumerate(intents)}
    if unknown := sorted(dataset.intents.keys() - classes.keys()):
        warn(f"Labels that the model does not know count as out of scope: {listing(unknown)}.")

    truth = np.array([OUTSIDE if row.out_of_scope else classes.get(row.intent, OUTSIDE) for row in dataset])
    best = np.array([classes[p.candidates[0].intent] if p.candidates else OUTSIDE for p in predictions])
    accepted = np.array([prediction.in_scope for prediction in predictions])
    scores = np.array([prediction.score for prediction in predictions])
    answers, inside = np.where(accepted, best, OUTSIDE), truth != OUTSIDE
    varied = len(set(truth)) > 1 and len(set(answers)) > 1
    with warnings.catch_warnings(action="ignore"):  # scikit-learn takes many small classes for a mistake
        macro_f1 = float(f1_score(truth, answers, average="macro"))
        mcc = float(matthews_corrcoef(truth, answers)) if varied else None
    return Evaluation(
        **asdict(detection(scores[inside], scores[~inside])),
        accuracy=share((best == truth)[inside]),
        false_reject=share(~accepted[inside]),
        oos_recall=share(~accepted[~inside]),
        open_accuracy=float(np.mean(answers == truth)),
        macro_f1=macro_f1,
        mcc=mcc,
        in_scope_rows=int(inside.sum()),
        out_of_scope_rows=int((~inside).sum()),
        unknown_labels=unknown,
    )
