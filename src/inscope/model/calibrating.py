"""Choosing the rows that a threshold may come from, and scoring them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from inscope.data import Dataset, Example, text_key
from inscope.data.findings import warn_briefly
from inscope.errors import InscopeError, counted, listing, warn
from inscope.model.decision import MessageScores, score_messages
from inscope.model.messages import Messages, read_messages
from inscope.model.state import ModelState
from inscope.scoring.calibration import Calibration, Source, check_budget, check_coverage, fit_temperature
from inscope.scoring.features import Ints
from inscope.scoring.scorers.base import Scores


def calibration_rows(
    examples: Iterable[Example], intents: Iterable[str], seen: Iterable[str]
) -> list[Example]:
    """The examples fit to calibrate on. One that the model holds would score 1 and push the threshold up."""
    in_scope = [example for example in examples if not example.out_of_scope]
    if unknown := {example.intent for example in in_scope} - set(intents):
        warn(
            f"Calibration leaves out the rows of labels that the model does not know: {listing(sorted(unknown))}."
        )
    known = [example for example in in_scope if example.intent not in unknown]
    seen_keys = set(map(text_key, seen))
    unseen = [example for example in known if text_key(example.text) not in seen_keys]
    if not unseen:
        raise InscopeError(
            "Nothing to calibrate on: the data has no message that is new to the model and labelled with one "
            "of its intents. Give labelled messages other than the training data."
        )
    if repeated := len(known) - len(unseen):
        warn(f"Calibration leaves out {counted(repeated, 'row')} that the model was trained on.")
    return unseen


def calibrate(
    scores: Scores | MessageScores,
    labels: Ints,
    messages: Messages,
    source: Source,
    false_reject: float,
    coverage: float = 0,
) -> Calibration:
    """Calibrate on the messages' scores and true intents. No threshold lets in an unscorable one, so it has no say."""
    scorable = np.unique(messages.owners)
    if not len(scorable):
        if source in ("valid", "traffic") and len(messages):
            raise InscopeError(
                "Nothing to calibrate on: the model can score none of the messages. Give others."
            )
        return Calibration(np.empty(0), np.empty(0), source, false_reject, temperature=1, coverage=coverage)
    in_scope, intents, labels = scores.in_scope[scorable], scores.intents[scorable], labels[scorable]
    margins = intents.max(axis=1) - intents[np.arange(len(labels)), labels]
    calibration = Calibration(
        in_scope, margins, source, false_reject, fit_temperature(intents, labels), coverage
    )
    calibration.warn_if_unbounded()
    return calibration


def recalibrated(
    state: ModelState, traffic: Dataset | None, false_reject: float | None, coverage: float | None
) -> ModelState:
    budget = state.calibration.false_reject if false_reject is None else false_reject
    coverage = state.calibration.coverage if coverage is None else coverage
    check_budget(budget)
    check_coverage(coverage)
    if traffic is None:
        calibration = replace(state.calibration, false_reject=budget, coverage=coverage)
        calibration.warn_if_unbounded()
    else:
        warn_briefly(traffic.findings)
        examples = calibration_rows(traffic, state.index.intents, state.index.texts or ())
        messages = read_messages(state.encoder, [example.text for example in examples])
        scores, labels = score_messages(state.index, messages), state.index.numbers(examples)
        calibration = calibrate(scores, labels, messages, "traffic", budget, coverage)
    return replace(state, calibration=calibration)
