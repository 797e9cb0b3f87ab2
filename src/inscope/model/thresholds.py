"""From labelled rows to a model's thresholds and its error budget."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from inscope.data import Example
from inscope.data.findings import place
from inscope.errors import InscopeError, counted, listing, quoted, warn
from inscope.model.cross_validation import cross_fitted
from inscope.model.encoder import Encoder
from inscope.model.index import Index
from inscope.model.message_scores import MessageScores, score_messages
from inscope.model.messages import read_messages
from inscope.model.prediction import UNSCORABLE, Reason
from inscope.model.sampling import distinct, random_rows
from inscope.model.static_encoder import EmbeddingEncoder
from inscope.scoring.calibration import (
    Calibration,
    OwnThreshold,
    Prior,
    Source,
    fit_temperature,
)
from inscope.scoring.error_budget import (
    ErrorBudget,
    Outcomes,
    SampleSource,
    Selector,
    leads_of,
)
from inscope.scoring.features import OUTSIDE
from inscope.scoring.scorers import SCORERS
from inscope.text.generic import probes

# A threshold must reject at least this share of generic texts, and of mash.
MIN_REJECTED_PROBES = 2 / 3
# With descriptions alone there is nothing to calibrate on. The threshold then rejects this share of both,
# and the confidences have the temperature that labelled messages usually give such a model.
GUESS_REJECTED_PROBES, GUESS_TEMPERATURE = 0.93, 0.04
BLIND_GUESS = 0.25  # the threshold where the encoder cannot read the generic texts
# Of the rows beyond this many, a third fit the selector. With fewer, the test needs them all.
MIN_TESTED_ROWS = 400
MAX_SELECTOR_ROWS = 2000  # more would barely move its three weights
MAX_SCORES = 50_000_000  # rows times intents, which are all in memory at once
CAUSES: dict[Reason, str] = {
    "refusal": "is taken for a refusal",
    "out_of_scope_example": "is taken for an out-of-scope example",
    "no_label": "gets no label",
}


def calibration_rows(
    examples: Collection[Example],
    intents: Iterable[str],
    are_seen: Callable[[list[str]], list[bool]],
    with_outside: bool = False,
) -> list[Example]:
    """The examples fit to calibrate on, each message once. One that the model holds would push the threshold up.

    A threshold needs only the genuine messages. An error budget also needs those outside the model's intents.
    """
    known, sample = set(intents), random_rows(examples)
    if picked := len(examples) - len(sample):
        warn(f"Calibration leaves out {counted(picked, 'row')} that no random pick of the traffic brought.")
    if unknown := {example.intent for example in sample if not example.out_of_scope} - known:
        verb = "counts as out of scope" if with_outside else "leaves out"
        warn(
            f"Calibration {verb} the rows of labels that the model does not know: {listing(sorted(unknown))}."
        )

    def is_genuine(example: Example) -> bool:
        return example.intent in known and not example.out_of_scope

    wanted = [example for example in sample if with_outside or is_genuine(example)]
    seen = are_seen([example.text for example in wanted])
    unseen = [example for example, is_seen in zip(wanted, seen, strict=True) if not is_seen]
    rows = distinct(unseen)
    if not any(map(is_genuine, rows)):
        raise InscopeError(
            "Nothing to calibrate on: the data has no message that is new to the model and labelled with one "
            "of its intents. Give labelled messages other than the training data, picked at random."
        )
    if trained_on := len(wanted) - len(unseen):
        warn(f"Calibration leaves out {counted(trained_on, 'row')} that the model was trained on.")
    if repeats := len(unseen) - len(rows):
        warn(
            f"Calibration leaves out {counted(repeats, 'repeat')} of other rows, since they are no new evidence."
        )
    if len(rows) > (most := MAX_SCORES // len(known)):
        warn(f"With {len(known):,} intents, calibration takes a random {most:,} of the {len(rows):,} rows.")
    return rows[:most]


def score_floor(encoder: Encoder, index: Index, rejected: float = MIN_REJECTED_PROBES) -> float:
    """The lowest threshold that rejects most generic texts and most mash. The papers' scorers have none."""
    if not (isinstance(encoder, EmbeddingEncoder) and SCORERS[index.scorer].editable):
        return -math.inf
    scores = (score_messages(index, read_messages(encoder, texts)).in_scope for texts in probes())
    highest = max(np.quantile(each, rejected, method="higher") for each in scores)
    return float(np.nextafter(highest, np.inf)) if np.isfinite(highest) else -math.inf


def calibrate(
    encoder: Encoder,
    index: Index,
    rows: Sequence[Example],
    scores: MessageScores,
    source: Source,
    false_reject: float,
    coverage: float = 0,
    prior: Prior | None = None,
) -> Calibration:
    """Calibrate on the genuine rows and their scores. One that cannot be read, such as a lone emoji, has no say."""
    truth = index.numbers(rows)
    read = [row for row in np.flatnonzero(truth != OUTSIDE).tolist() if scores.reasons[row] not in UNSCORABLE]
    if source == "cross-fit":
        # An example is barred, as a refusal is, only because its fold is missing. The whole model takes it.
        read = [row for row in read if scores.in_scope[row] > -np.inf] or read
    in_scope, intents, labels = scores.in_scope[read], scores.intents[read], truth[read]
    if (
        source in ("valid", "traffic")
        and len(rows)
        and "no_label" not in scores.reasons
        and np.isneginf(in_scope).all()
    ):
        raise InscopeError(
            "Nothing to calibrate on: the model can score none of the messages, or takes them for refusals. "
            "Give others."
        )
    calibration = Calibration(
        scores=in_scope,
        margins=intents.max(axis=1) - intents[np.arange(len(labels)), labels],
        labels=labels,
        source=source,
        false_reject=false_reject,
        temperature=fit_temperature(intents, labels) if read else 1,
        coverage=coverage,
        floor=score_floor(encoder, index),
        prior=prior,
    ).with_thresholds()
    if read:
        lost = [read[row] for row in np.flatnonzero(calibration.lost)]
        calibration.warn_if_unbounded([_cause(rows[row], scores.reasons[row]) for row in lost])
    return calibration


def with_guesses(
    encoder: Encoder, index: Index, calibration: Calibration, intents: Collection[str]
) -> Calibration:
    """Guess a threshold for these intents, which have no example, unless they have calibration rows.

    A message lies much further from a description than from an example, so the examples' threshold would reject it.
    """
    numbers = {intent: number for number, intent in enumerate(index.intents)}
    guessed = {numbers[intent] for intent in intents} - set(calibration.labels.tolist())
    has_no_rows = calibration.source == "descriptions"
    if not ((guessed or has_no_rows) and SCORERS[index.scorer].editable):
        return calibration
    if not math.isfinite(guess := score_floor(encoder, index, GUESS_REJECTED_PROBES)):
        guess = BLIND_GUESS
    if has_no_rows:
        return replace(calibration, threshold=guess, temperature=GUESS_TEMPERATURE).with_thresholds()
    own = dict.fromkeys(guessed if guess < calibration.threshold else (), OwnThreshold(guess, guessed=True))
    return replace(calibration, own=own | dict(calibration.own))


def _cause(row: Example, reason: Reason) -> str:
    where = f" ({place(row.file, row.line)})" if row.file else ""
    return f"{quoted(row.text)}{where} {CAUSES.get(reason, 'scores no higher than unrelated text')}."


def outcomes_of(index: Index, rows: Sequence[Example], scores: MessageScores) -> Outcomes:
    right = (scores.best == index.numbers(rows)) & (scores.best != OUTSIDE)
    return Outcomes(scores.in_scope, leads_of(scores.intents, scores.best), scores.best, right)


def cross_fitted_selector(encoder: Encoder, index: Index, examples: Iterable[Example]) -> Selector:
    """Fitted on some of the model's own examples, so that all the rows kept out of it are left for the test."""
    if not SCORERS[index.scorer].editable:
        return Selector()
    rows = distinct(examples)[:MAX_SELECTOR_ROWS]
    scores, fair = cross_fitted(encoder, index, [row.text for row in rows])
    return Selector.fit(outcomes_of(index, rows, scores).of(fair))


def with_error_budget(
    calibration: Calibration,
    outcomes: Outcomes,
    source: SampleSource,
    max_error: float,
    selector: Selector | None = None,
) -> Calibration:
    """Test a budget on rows in a random order. With no selector, those that the test can spare fit one."""
    if selector is None:
        rows = np.arange(len(outcomes.right))
        spare = rows >= len(rows) - max(0, len(rows) - MIN_TESTED_ROWS) // 3
        selector, outcomes = Selector.fit(outcomes.of(spare)), outcomes.of(~spare)
    return replace(calibration, error_budget=ErrorBudget(max_error, selector, outcomes, source)).with_cutoff()


def why_silent(calibration: Calibration) -> str | None:
    """Why the error budget allows no answer, or None if it allows some."""
    budget = calibration.error_budget
    return budget.shortfall(calibration.testable) if budget and budget.cutoff is None else None


def warn_if_silent(calibration: Calibration) -> None:
    if cause := why_silent(calibration):
        warn(f"The model answers nothing yet. {cause}")
