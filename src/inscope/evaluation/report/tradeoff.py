"""What each budget would cost and gain on a test set: the report's sliders, through `calibrate`'s own code."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inscope._utils import blocks
from inscope.data import Dataset
from inscope.errors import InscopeError
from inscope.evaluation.contexts import scores_in_context
from inscope.evaluation.evaluation import true_labels
from inscope.model.decision import decide
from inscope.model.encoder import BLOCK_SIZE
from inscope.model.state import ModelState
from inscope.model.threshold_edits import calibrations_for, recalibrated
from inscope.model.thresholds import outcomes_of, why_silent
from inscope.scoring.calibration import Calibration, rows_needed
from inscope.scoring.error_budget import Outcomes, Selector
from inscope.scoring.features import OUTSIDE, Floats, Ints

BUDGETS = [halves / 200 for halves in (*range(1, 20), *range(20, 101, 2))]  # 0.5% to 50%
BINS = 40
CURVE_POINTS = 50

Budgeted = list[tuple[float | None, Calibration]]  # each with its budget, or None for the model as it is


class Rate(NamedTuple):
    """A proportion, with its counts."""

    hits: int
    total: int

    @classmethod
    def of(cls, outcomes: ArrayLike) -> "Rate":
        return cls(int(np.sum(outcomes)), int(np.size(outcomes)))

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson score interval, which stays valid for few rows and at 0% and 100%."""
        from scipy.stats import binomtest  # slow to import

        return binomtest(self.hits, self.total).proportion_ci(method="wilson")


class Stop(NamedTuple):
    """One position of a slider: a calibration, and how the test messages would fare under it."""

    budget: float | None  # the one that `calibrate` is given; None for the model as it is
    threshold: float
    answered: Rate  # messages that get an intent
    error: Rate  # answers that are wrong
    lost: Rate  # in-scope messages that are rejected
    let_in: Rate  # out-of-scope messages that are accepted


class Bin(NamedTuple):
    rows: int
    height: float  # relative to the fullest bin of its histogram


@dataclass(frozen=True)
class Tradeoff:
    stops: list[Stop]  # of the false-rejection budget, by threshold
    ticks: list[float]  # evenly spaced scores, from one end of the histograms to the other
    in_scope: list[Bin]
    outside: list[Bin]
    error_stops: list[Stop]  # of the error budget, by the share answered
    curve: list[tuple[float, float]]  # the share answered, and the error there


def tradeoff_of(state: ModelState, dataset: Dataset) -> Tradeoff:
    truth, now = true_labels(dataset, state.index.intents), state.calibration
    by_false_reject: Budgeted = [(None, now), *_by_false_reject(state, dataset).items()]
    by_max_error: Budgeted = [(None, now), *_by_max_error(state, dataset).items()]
    outcomes, answers = _decided(state, dataset, [each for _, each in by_false_reject + by_max_error])
    stops = _stops(answers[: len(by_false_reject)], truth, by_false_reject)
    error_stops = _stops(answers[len(by_false_reject) :], truth, by_max_error)
    scores = outcomes.scores

    shown = np.append(scores[np.isfinite(scores)], [stop.threshold for stop in stops])
    low, high = float(shown.min()), float(shown.max())
    edges = np.linspace(low, high if high > low else low + 1, BINS + 1)
    return Tradeoff(
        stops=sorted(stops, key=lambda stop: stop.threshold),
        ticks=edges[:: BINS // 4].tolist(),
        in_scope=_histogram(scores[truth != OUTSIDE], edges),
        outside=_histogram(scores[truth == OUTSIDE], edges),
        error_stops=sorted(error_stops, key=lambda stop: stop.answered.hits),
        curve=_curve(outcomes, next((each for budget, each in by_max_error if budget), now)),
    )


def _by_false_reject(state: ModelState, dataset: Dataset) -> dict[float, Calibration]:
    """What `calibrate` would make of the data, for each budget that its rows can carry."""
    try:
        with warnings.catch_warnings(action="ignore"):  # the command gives them when it is run
            on_data = recalibrated(state, dataset, None, None).calibration
    except InscopeError:  # the data has nothing to calibrate on
        return {}
    budgets = [budget for budget in BUDGETS if len(on_data.scores) >= rows_needed(budget)]
    moved = {
        budget: replace(on_data, false_reject=budget).with_thresholds().with_cutoff() for budget in budgets
    }
    return {budget: calibration for budget, calibration in moved.items() if not why_silent(calibration)}


def _by_max_error(state: ModelState, dataset: Dataset) -> dict[float, Calibration]:
    """What `calibrate` would make of the data, for each error budget that it would not refuse."""
    calibrations = zip(BUDGETS, calibrations_for(state, dataset, BUDGETS), strict=True)
    return {budget: calibration for budget, calibration in calibrations if calibration}


def _decided(state: ModelState, dataset: Dataset, calibrations: list[Calibration]) -> tuple[Outcomes, Ints]:
    """The outcomes, and (calibrations, messages) answers. Only one block's scores of every intent are held."""
    outcomes, answers = [], []
    for rows in blocks(dataset, BLOCK_SIZE):
        scores = scores_in_context(state, rows)
        outcomes.append(outcomes_of(state.index, rows, scores))
        answers.append([decide(scores, calibration) for calibration in calibrations])
    return Outcomes(*map(np.concatenate, zip(*outcomes, strict=True))), np.concatenate(answers, axis=1)


def _stops(decided: Ints, truth: Ints, calibrations: Budgeted) -> list[Stop]:
    """A stop for each calibration, with its row of answers. Of those with the same outcome, the first is kept."""
    stops: dict[object, Stop] = {}
    for (budget, calibration), answers in zip(calibrations, decided, strict=True):
        accepted, genuine = answers != OUTSIDE, truth != OUTSIDE
        rates = [accepted, (answers != truth)[accepted], ~accepted[genuine], accepted[~genuine]]
        stop = Stop(budget, calibration.threshold, *map(Rate.of, rates))
        stops.setdefault(stop._replace(budget=None), stop)
    return list(stops.values())


def _curve(outcomes: Outcomes, calibration: Calibration) -> list[tuple[float, float]]:
    """The shares answered and wrong, as more and more of the accepted messages are answered, the surest first."""
    selector = calibration.error_budget.selector if calibration.error_budget else Selector()
    order = np.argsort(-selector(outcomes.scores, outcomes.leads))
    accepted = calibration.accepts(outcomes.scores, outcomes.intents)
    errors = np.cumsum(~outcomes.right[order[accepted[order]]])
    counts = np.unique(np.ceil(np.linspace(0, len(errors), CURVE_POINTS + 1)).astype(int))[1:].tolist()
    return [(count / len(order), errors[count - 1].item() / count) for count in counts]


def _histogram(scores: Floats, edges: Floats) -> list[Bin]:
    """A message that no threshold lets in counts in the lowest bin."""
    counts, _ = np.histogram(scores.astype(np.float64).clip(edges[0], edges[-1]), edges)
    return [Bin(count, count / max(1, counts.max())) for count in counts.tolist()]
