"""From a false-rejection budget to a threshold, and from intents' scores to confidences and questions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist, median
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inscope.errors import InscopeError, counted, warn
from inscope.scoring.error_budget import ErrorBudget
from inscope.scoring.features import OUTSIDE, Floats, Ints, log_softmax

Source = Literal["hold-out", "valid", "traffic", "cross-fit", "truncated", "descriptions"]
# These bound nothing: the encoder may have been tuned on their rows, or they have none.
ESTIMATED = ("cross-fit", "truncated", "descriptions")

DEFAULT_BUDGET = 0.05  # the share of genuine messages that may be rejected
# A cross-fitted threshold is shrunk towards a prior: a normal distribution of customers' scores.
CUSTOMERS_SPREAD = 0.35  # its deviation, as a share of the examples' median score
PRIOR_ROWS = 500  # its weight, as a number of calibration rows
# A threshold from this few labels is smoothed towards the model's earlier one.
MIN_SMOOTHED_ROWS, MAX_SMOOTHED_ROWS = 8, 99
PRIOR_THRESHOLD_ROWS = 50  # the earlier threshold's weight, as a number of calibration rows
REFUTING_DEVIATIONS = 3
MAX_CAUSES = 10  # the lost rows that a warning quotes
MAX_TEMPERATURE_SCORES = 2_000_000  # rows times intents. More would barely move one number
ROUNDING = 1e-9  # 0.29 × 100 is just short of 29
CERTAIN = 1.0  # the threshold of a model that named no intent for any row: its scores are probabilities


class Prior(NamedTuple):
    """A model's threshold and budget before it learned from a few labels."""

    threshold: float
    false_reject: float


class OwnThreshold(NamedTuple):
    """What one intent's answers must reach, in place of the model's threshold."""

    threshold: float
    false_reject: float | None = None  # the budget that it came from, if it was not given as a score
    guessed: bool = (
        False  # for an intent with no example. It lasts until a calibration has rows of that intent
    )


@dataclass(frozen=True)
class Calibration:
    """A model's thresholds, and the rows that they came from. Only `with_thresholds` computes them."""

    scores: Floats  # of in-scope messages that the model had not seen; −inf where no threshold lets one in
    margins: Floats  # of the same messages: how far the right intent's score lay below the best one's
    labels: Ints  # of the same messages: the intent, or OUTSIDE where that is removed or unknown
    source: Source
    false_reject: float
    temperature: float
    coverage: float = 0  # of accepted genuine messages, by their "did you mean" sets; 0 never asks
    floor: float = -math.inf  # the lowest threshold allowed, since a lower one lets in generic texts and mash
    stale: bool = False  # whether the model has since changed in a way that voids the bound
    refitted: bool = False  # whether examples have since joined a regression, so that a score may have fallen
    prior: Prior | None = None  # where the rows are so few that the threshold is smoothed
    own: Mapping[int, OwnThreshold] = field(default_factory=dict)  # by intent
    error_budget: ErrorBudget | None = None  # declines some of what the thresholds accept

    threshold: float = CERTAIN  # a score at or above this is in scope
    clause_threshold: float = CERTAIN  # for each of several requests in one message
    margin: float | None = None  # an intent this near to the best score is plausible; None never asks

    def with_thresholds(self) -> "Calibration":
        """Derive the thresholds from the rows. Either of two requests can be rejected, so each has half the budget."""
        threshold = self._threshold_for(self.false_reject)
        return replace(
            self,
            threshold=threshold,
            clause_threshold=self._threshold_for(self.false_reject / 2),
            margin=self._margin_at(threshold),
        )

    def _threshold_for(self, false_reject: float) -> float:
        """The split-conformal quantile, held at the floor. Rows that no threshold lets in spend the budget first."""
        if self.source == "descriptions":  # with no rows, the guess stands whatever the budget
            return self.threshold
        rank = max(threshold_rank(len(self.scores), false_reject), int(np.isneginf(self.scores).sum()) + 1)
        if rank > len(self.scores):
            return CERTAIN
        threshold = float(np.sort(self.scores)[rank - 1])
        if self.prior:
            threshold = _smoothed(self.scores[np.isfinite(self.scores)], false_reject, self.prior)
        elif self.source == "cross-fit":
            threshold = _shrunk_towards_prior(threshold, self.scores, false_reject)
        return max(threshold, self.floor)

    @property
    def lost(self) -> NDArray[np.bool_]:
        """The rows that are rejected whatever the budget: refusals, rows with no intent, and those under the floor."""
        return np.isneginf(self.scores) | ~accepts(self.scores, self.floor)

    @property
    def meets_budget(self) -> bool:
        if self.source == "cross-fit":  # the prior outweighs a few lost rows
            return self.threshold > self.floor
        return bool(self.lost.sum() < threshold_rank(len(self.scores), self.false_reject))

    @property
    def rank(self) -> int:
        return max(threshold_rank(len(self.scores), self.false_reject), int(self.lost.sum()) + 1)

    def accepts(self, scores: Floats, intents: Ints) -> NDArray[np.bool_]:
        """Which scores reach the threshold of the intent that they name."""
        accepted = accepts(scores, self.threshold)
        for intent, own in self.own.items():
            accepted = np.where(intents == intent, accepts(scores, own.threshold), accepted)
        return accepted

    def with_cutoff(self) -> "Calibration":
        """Test the error budget again. A change of any threshold changes the answers that it is about."""
        budget = self.error_budget
        return replace(self, error_budget=budget.tested(self.testable)) if budget else self

    @property
    def testable(self) -> NDArray[np.bool_]:
        """The rows of the error budget's sample that the thresholds accept.

        A threshold may be the score of one of them. Only those above it are then still a random sample.
        """
        if self.error_budget is None:
            return np.zeros(0, bool)
        scores, _, intents, _ = self.error_budget.sample
        thresholds = [self.threshold, *(own.threshold for own in self.own.values())]
        return self.accepts(scores, intents) & ~np.isin(scores, thresholds)

    @property
    def answered(self) -> NDArray[np.bool_]:
        """The rows of the error budget's sample that get an intent."""
        if self.error_budget is None:
            return np.zeros(0, bool)
        scores, leads, intents, _ = self.error_budget.sample
        return self.accepts(scores, intents) & self.error_budget.is_sure(scores, leads)

    def _margin_at(self, threshold: float) -> float | None:
        """The split-conformal quantile of the accepted rows' margins. A rejected message is never asked about."""
        margins = np.sort(self.margins[accepts(self.scores, threshold)] if self.coverage else [])
        if not len(margins):
            return None
        rank = math.ceil(self.coverage * (len(margins) + 1) - ROUNDING)
        return float(margins[min(max(1, rank), len(margins)) - 1])

    @property
    def bound(self) -> float | None:
        """The most that is falsely rejected, on average, of traffic like the calibration rows."""
        estimated = self.refitted or self.prior or self.source in ESTIMATED
        stricter = self.error_budget or any(own.threshold > self.threshold for own in self.own.values())
        return None if self.stale or estimated or stricter else self._rank_share

    @property
    def is_void(self) -> bool:
        """Whether a change of the model has voided either budget."""
        return self.stale or bool(self.error_budget and self.error_budget.stale)

    @property
    def _rank_share(self) -> float:
        return self.rank / (len(self.scores) + 1)

    @property
    def _deviation(self) -> float:
        """The standard deviation of the share that is falsely rejected, over choices of the rows."""
        return math.sqrt(self.false_reject * (1 - self.false_reject) / (len(self.scores) + 2))

    def for_intents(self, old: Sequence[str], new: Sequence[str]) -> "Calibration":
        """Follow an edit that changed the model's intents."""
        places = {intent: place for place, intent in enumerate(new)}
        # OUTSIDE indexes the last.
        moved = np.array([*(places.get(intent, OUTSIDE) for intent in old), OUTSIDE])
        own = {int(moved[intent]): each for intent, each in self.own.items() if moved[intent] != OUTSIDE}
        if budget := self.error_budget:
            budget = replace(budget, sample=budget.sample._replace(intents=moved[budget.sample.intents]))
        return replace(self, labels=moved[self.labels], own=own, error_budget=budget)

    def warn_if_unbounded(self, causes: Sequence[str] = ()) -> None:
        """Say why the budget may not hold. `causes` describes the lost rows, where their texts are at hand."""
        if self.error_budget and self.error_budget.stale:
            warn(
                "The model has changed since its error budget was tested, so the budget may not hold. "
                "Calibrate it on labelled messages."
            )
        elif self.error_budget:  # it outranks the false-rejection budget
            return
        elif self.stale:
            warn(
                "The model has changed since its calibration rows were scored, so the false-rejection budget may "
                "not hold. Calibrate it on labelled messages."
            )
        elif self.source == "descriptions":
            warn(
                "With no labelled message, the threshold is a guess, and no false-rejection budget can move it. "
                "Add examples, or calibrate on labelled messages."
            )
        elif self.source == "truncated":
            warn(
                "No intent has an example to spare for calibration, so the threshold is a guess from cut-off "
                "copies of the examples. Add examples, or calibrate on labelled messages."
            )
        elif not self.meets_budget and len(self.scores):
            lost = f"{int(self.lost.sum()):,} of the {counted(len(self.scores), 'calibration row')}"
            rows = "".join(f" {cause}" for cause in causes[:MAX_CAUSES])
            warn(
                f"The {100 * self.false_reject:g}% false-rejection budget is not met: up to {self._rank_share:.1%} "
                "of genuine messages may be rejected. "
                + (
                    f"No safe threshold lets in {lost}. Check their labels, or add them as examples.{rows}"
                    if self.lost.any()
                    else "A lower threshold would let in unrelated text."
                )
            )
        elif self.prior:
            warn(
                f"The threshold rests on {counted(len(self.scores), 'genuine message')}, so the share that it "
                f"rejects may miss the budget by {100 * self._deviation:.0f} points or so. More labels will steady it."
            )
        elif self.source != "cross-fit" and len(self.scores) < (needed := rows_needed(self.false_reject)):
            warn(
                f"A {100 * self.false_reject:g}% false-rejection budget needs {needed:,} calibration rows. With "
                f"{counted(len(self.scores), 'row')}, up to {self._rank_share:.1%} of genuine messages may be "
                "rejected. Add examples, or calibrate on more labelled messages."
            )

    def coverage_shortfall(self) -> str | None:
        """Why these rows cannot deliver the coverage, or None if they can."""
        if not self.coverage:
            return None
        accepted, needed = int(accepts(self.scores, self.threshold).sum()), rows_needed(1 - self.coverage)
        if self.source in ESTIMATED:
            cause = "cannot be set on the model's own examples, which it gets right too often"
        elif self.stale:
            cause = "cannot be set on rows that were scored before the model changed"
        elif accepted < needed:
            cause = f"needs {needed:,} accepted calibration rows, and has {accepted:,}"
        else:
            return None
        return f"{100 * self.coverage:g}% coverage {cause}. Calibrate on enough labelled messages of your customers."


def _shrunk_towards_prior(quantile: float, scores: Floats, false_reject: float) -> float:
    """Shrink the quantile of few scores towards where customers' messages lie, given the scores' median."""
    # NumPy's median would import `numpy.ma`, which delays the first answer.
    expected = median(scores[np.isfinite(scores)].tolist()) * NormalDist(1, CUSTOMERS_SPREAD).inv_cdf(
        false_reject
    )
    weight = len(scores) / (len(scores) + PRIOR_ROWS)
    return weight * quantile + (1 - weight) * expected


def _smoothed(scores: Floats, false_reject: float, prior: Prior) -> float:
    """A threshold from few scores, drawn towards the prior unless they show that it rejects far too many."""
    rows, expected = len(scores), len(scores) * prior.false_reject
    surplus = np.sum(~accepts(scores, prior.threshold)) - expected
    refuted = surplus > REFUTING_DEVIATIONS * math.sqrt(expected * (1 - prior.false_reject))
    weight = 0 if refuted else PRIOR_THRESHOLD_ROWS / (rows + PRIOR_THRESHOLD_ROWS)
    # The pull is measured at the prior's own budget, so that a larger budget always gives a higher threshold.
    pull = prior.threshold - _robust_quantile(scores, prior.false_reject)
    return _robust_quantile(scores, false_reject) + weight * pull


def _robust_quantile(scores: Floats, share: float) -> float:
    """The mean of the scores' quantile and that of a normal fitted to their lower half.

    The first is held within one deviation below the second, so that one outlier cannot set the threshold.
    """
    levels = [share, NormalDist().cdf(-1), 0.5]
    quantile, low, middle = np.quantile(scores.astype(np.float64), levels, method="weibull").tolist()
    normal = middle + (middle - low) * NormalDist().inv_cdf(share)
    return (max(quantile, normal - (middle - low)) + normal) / 2


def accepts(scores: Floats, threshold: float) -> NDArray[np.bool_]:
    """Which scores are in scope. No other code compares a score with a threshold."""
    return scores >= threshold


def threshold_rank(rows: int, false_reject: float) -> int:
    """With the k-th lowest of n scores as threshold, a new one falls below with chance ≤ k / (n + 1)."""
    return min(max(1, math.floor(false_reject * (rows + 1) + ROUNDING)), rows)


def threshold_for(scores: Floats, false_reject: float) -> float:
    """The threshold that genuine messages with these scores would set."""
    return float(np.sort(scores)[threshold_rank(len(scores), false_reject) - 1])


def rows_needed(false_reject: float, at_least: int = 0) -> int:
    """The fewest calibration rows whose bound k / (n + 1) meets the budget: for 5%, 19, 39, 59 and so on.

    Any count in between leaves part of the budget unspent, and so lets in more than it has to.
    """
    rank = math.ceil(false_reject * (at_least + 1) - ROUNDING)
    return math.ceil(max(1, rank) / false_reject - ROUNDING) - 1


def check_budget(false_reject: float) -> None:
    if not 0 < false_reject < 1:
        raise InscopeError(
            f"The false-rejection budget must lie between 0 and 1, not {false_reject}. For 5%, give 0.05."
        )


def check_coverage(coverage: float) -> None:
    if not 0 <= coverage < 1:
        raise InscopeError(
            f"The coverage must be at least 0 and below 1, not {coverage}. For 98%, give 0.98; never to ask, 0."
        )


def fit_temperature(intent_scores: Floats, labels: Ints) -> float:
    """The T under which softmax(scores / T), on (rows, intents), gives the labels the most likelihood.

    One imagined row that the runner-up wins keeps T from vanishing where every row is right.
    """
    stride = math.ceil(intent_scores.size / MAX_TEMPERATURE_SCORES)
    intent_scores, labels = intent_scores[::stride], labels[::stride]
    spread = float(np.ptp(intent_scores, axis=1).mean())
    if spread == 0:
        return 1.0
    rows = np.arange(len(labels))
    runners_up = np.argsort(intent_scores, axis=1)[:, -2]

    def likelihood(temperature: float) -> float:
        log_confidences = log_softmax(intent_scores / temperature)
        return log_confidences[rows, labels].sum() + log_confidences[rows, runners_up].mean()

    return max((spread * np.geomspace(0.003, 3, 100)).tolist(), key=likelihood)
