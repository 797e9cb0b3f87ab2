"""What moving the threshold would cost and gain on a test set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inscope.evaluation.report.rates import Rate
from inscope.scoring.calibration import accepts, rows_needed, threshold_for
from inscope.scoring.features import Floats

BUDGETS = [halves / 200 for halves in (*range(1, 20), *range(20, 101, 2))]  # 0.5% to 50%
BINS = 40


class Stop(NamedTuple):
    """A threshold that the model can be given."""

    false_reject: float | None  # the budget that gives it; None for the model's own
    threshold: float
    place: float  # along the histograms, from 0 to 1
    lost: Rate
    let_in: Rate


class Bin(NamedTuple):
    rows: int
    height: float  # against the fullest bin of its histogram


@dataclass(frozen=True)
class Tradeoff:
    stops: list[Stop]  # by threshold
    ticks: list[float]  # evenly spaced scores, from one end of the histograms to the other
    genuine: list[Bin]
    outside: list[Bin]


def tradeoff_of(genuine: Floats, outside: Floats, usable: Floats, threshold: float) -> Tradeoff:
    """From the scores of both kinds of message, and of those genuine ones that `calibrate` would use.

    A message that cannot be scored has −inf.
    """
    budgets = [budget for budget in BUDGETS if len(usable) >= rows_needed(budget)]
    choices: dict[float, float | None] = {
        threshold_for(usable, budget): budget for budget in reversed(budgets)
    }
    choices.pop(-np.inf, None)  # budgets that messages without a label already overspend
    choices[threshold] = None

    scores = np.concatenate([genuine, outside, list(choices)])
    low, high = float(scores[np.isfinite(scores)].min()), float(scores.max())
    high = high if high > low else low + 1

    def histogram(scores: Floats) -> list[Bin]:
        counts, _ = np.histogram(scores.clip(low, high), np.linspace(low, high, BINS + 1))
        return [Bin(count, count / max(1, counts.max())) for count in counts.tolist()]

    stops = [
        Stop(
            choices[at],
            at,
            (at - low) / (high - low),
            Rate.of(~accepts(genuine, at)),
            Rate.of(accepts(outside, at)),
        )
        for at in sorted(choices)
    ]
    return Tradeoff(stops, np.linspace(low, high, 5).tolist(), histogram(genuine), histogram(outside))
