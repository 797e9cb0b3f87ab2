"""Which rows set the threshold, and the index and calibration that follow from their features."""

from typing import NamedTuple

import numpy as np

from inscope.data import Dataset, Example
from inscope.data.findings import warn_briefly
from inscope.data.splits import canonical, hold_out
from inscope.model.calibrating import calibration_of, stand_ins, unseen_in_scope
from inscope.model.index import Index
from inscope.research.recipes import Recipe
from inscope.scoring.calibration import Calibration, Source, rows_needed
from inscope.scoring.features import Features
from inscope.scoring.scorers import SCORERS

MOST_HELD_OUT = 999  # more would barely steady the threshold


class Rows(NamedTuple):
    kept: list[Example]  # to train on
    unseen: list[Example]  # to calibrate on
    source: Source


def split(recipe: Recipe, dataset: Dataset, valid: Dataset | None, false_reject: float, seed: int) -> Rows:
    examples = canonical(dataset)
    if valid is not None:
        warn_briefly(valid.findings)
        unseen = unseen_in_scope(valid, dataset.intents, dataset.texts)
        return Rows(examples, sorted(Example(row.text, row.intent) for row in unseen), "valid")
    in_scope = sum(not example.out_of_scope for example in examples)
    count = rows_needed(false_reject, at_least=min(round(recipe.hold_out * in_scope), MOST_HELD_OUT))
    kept, held = hold_out(examples, count, seed)
    return Rows(kept, held, "hold-out") if held else Rows(kept, stand_ins(kept), "stand-ins")


def fit(
    scorer: str, rows: Rows, features: Features, false_reject: float, bank_vectors: int | None
) -> tuple[Index, Calibration]:
    """On the features of the kept rows, followed by those of the unseen ones."""
    kept, monotone = len(rows.kept), SCORERS[scorer].monotone
    index = Index.fit(rows.kept, features[:kept], scorer)
    if bank_vectors and monotone:  # before calibration, so that the threshold is of the bank that ships
        index = index.condensed(bank_vectors)
    calibration = calibration_of(index, rows.unseen, features[kept:], rows.source, false_reject)
    if rows.source == "hold-out" and monotone:
        embeddings = np.concatenate([index.bank.vectors, features[kept:].embeddings])
        index = Index.fit(index.examples() + rows.unseen, Features(embeddings), scorer)
    return index, calibration
