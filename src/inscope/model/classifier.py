"""A trained model, as its users hold it."""

import os
import threading
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from inscope._utils import blocks
from inscope.data import Data, as_dataset, spelled_as
from inscope.errors import InscopeError, explains_missing_packages
from inscope.model.edits import Change, with_examples, without_intents, without_texts
from inscope.model.eligibility import eligibility_of
from inscope.model.encoder import BLOCK_SIZE
from inscope.model.follow_ups import previous_intent
from inscope.model.pipeline import predict
from inscope.model.prediction import Prediction
from inscope.model.state import ModelState
from inscope.model.threshold_edits import (
    check_intent_options,
    recalibrated,
    with_own_threshold,
    with_previous_calibration,
)
from inscope.scoring.calibration import Calibration, OwnThreshold
from inscope.storage import saving


class Classifier:
    """Names a message's intent, or rejects it. Made by `inscope.train` and `inscope.load`.

    Threads may share one: its state never changes, and edits take turns to replace it in one assignment.
    """

    def __init__(self, state: ModelState) -> None:
        self._state = state
        self._editing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy shares no lock with the original."""
        return Classifier, (self._state,)

    @property
    def state(self) -> ModelState:
        """The model as it is now, for inscope's own modules. Later edits leave it unchanged."""
        return self._state

    @property
    def intents(self) -> list[str]:
        return self._state.index.intents

    @property
    def texts(self) -> list[str]:
        """The texts of its examples. It keeps none of traffic, and none at all if it was saved without them."""
        return [text for text in self._state.index.texts or () if text is not None]

    @property
    def threshold(self) -> float:
        """A score at or above this is in scope, unless its intent has a threshold of its own."""
        return self._state.calibration.threshold

    def predict(
        self,
        text: str,
        *,
        top: int = 3,
        only: Iterable[str] | None = None,
        contexts: Iterable[str] | None = None,
        previous: str | None = None,
        now: datetime | None = None,
    ) -> Prediction:
        """Answer one text, with its `top` candidates and nearest examples.

        Args:
            only: The intents that may answer. A text that clearly asks for another is rejected.
            contexts: The active contexts. An intent that needs others cannot answer. With None, every intent can.
            previous: The intent of the turn before, if it had one. A text that goes on with it is a `follow_up`.
            now: The clock and time zone from which dates count. By default they are this machine's.
        """
        return self.predict_many([text], top=top, only=only, contexts=contexts, previous=previous, now=now)[0]

    def predict_many(
        self,
        texts: Iterable[str],
        *,
        top: int = 3,
        only: Iterable[str] | None = None,
        contexts: Iterable[str] | None = None,
        previous: str | None = None,
        now: datetime | Iterable[datetime | None] | None = None,
    ) -> list[Prediction]:
        """Answer each text, in order, just as `predict` would. `now` may also give a clock for each text."""
        if isinstance(texts, str):
            raise TypeError("predict_many takes several texts. For one, call predict.")
        if top < 1:
            raise InscopeError(f"top must be at least 1, not {top}.")
        state = self._state
        eligibility = eligibility_of(state, only, contexts)
        ongoing = previous_intent(state, previous, eligibility)
        predictions = []
        for block in blocks(_with_clocks(texts, now), BLOCK_SIZE):
            own_texts, clocks = zip(*block, strict=True)
            predictions += predict(state, own_texts, top, eligibility, clocks, ongoing)
        return predictions

    @explains_missing_packages
    def calibrate(
        self,
        data: Data | None = None,
        labels: Iterable[object] | None = None,
        *,
        false_reject: float | None = None,
        max_error: float | Literal[False] | None = None,
        coverage: float | None = None,
        undo: bool = False,
        intent: str | None = None,
        threshold: float | None = None,
        reset: bool = False,
    ) -> Self:
        """Move this model's threshold: to a new budget, onto labelled traffic, or both.

        With `max_error`, at most that share of the answers is wrong, with 90% confidence, on traffic like the
        labelled messages. The model declines the rest as `unsure`. It keeps that budget until it is given False.
        With a `coverage` above 0, predictions list the plausible intents in `did_you_mean` where there are
        several: enough of them that this share of accepted genuine messages gets the right one.
        With `undo` alone, the model goes back to its calibration before the last.
        With an `intent`, only its answers are affected. Give it one of `false_reject`, for a budget of its own,
        `threshold`, for a score, and `reset`, to share the model's threshold again.
        """
        if undo and any(given is not None for given in (data, false_reject, max_error, coverage, intent)):
            raise InscopeError(
                "Undoing a calibration takes no data, budget, coverage or intent. Give one or the other."
            )
        for_whole_model = coverage is not None or max_error is not None
        check_intent_options(intent, data is not None, false_reject, for_whole_model, threshold, reset)
        traffic = None if data is None else spelled_as(as_dataset(data, labels), self._state.index.labels)
        with self._editing:
            if undo:
                self._state = with_previous_calibration(self._state)
            elif intent is not None:
                self._state = with_own_threshold(self._state, intent, traffic, false_reject, threshold)
            else:
                self._state = recalibrated(self._state, traffic, false_reject, coverage, max_error)
        return self

    @explains_missing_packages
    def add(self, data: Data, labels: Iterable[object] | None = None) -> Change:
        """Take in examples, whole intents or out-of-scope examples, without training.

        A text that the model holds under another label moves to the new one.
        """
        dataset = spelled_as(as_dataset(data, labels), self._state.index.labels)
        with self._editing:
            self._state, change = with_examples(self._state, dataset)
        return change

    @explains_missing_packages
    def remove(self, *intents: str, keep_out_of_scope: bool = False) -> Change:
        """Forget these intents, or out-of-scope labels, and their examples.

        With `keep_out_of_scope` an intent's examples stay, as `out_of_scope/INTENT`, so that the like are rejected.
        """
        with self._editing:
            self._state, change = without_intents(self._state, intents, keep_out_of_scope)
        return change

    def save(self, path: str | os.PathLike[str], *, texts: bool = True) -> None:
        """Write the model to a folder, atomically. With `texts=False` the examples' texts stay out of it."""
        saving.save(self._state if texts else without_texts(self._state), Path(path))

    def summary(self) -> dict[str, Any]:
        """What the model knows and how its threshold was set, ready for JSON."""
        index, calibration, origin = self._state.index, self._state.calibration, self._state.origin
        in_scope = int(index.bank.starts[-1])
        return {
            "recipe": origin.recipe,
            "encoder": origin.settings["encoder"],
            "language": origin.language,
            "intents": index.bank.intents,
            "examples": in_scope,
            "out_of_scope_examples": len(index.bank.labels) - in_scope,
            "out_of_scope_labels": index.labels[index.bank.intents :],
            "contexts": sorted(set().union(*self._state.contexts.values())),
            "threshold": calibration.threshold,
            "false_reject": calibration.false_reject,
            "intent_thresholds": {
                index.intents[intent]: _threshold_fields(own)
                for intent, own in sorted(calibration.own.items())
            },
            "false_reject_bound": calibration.bound,
            "max_error": calibration.error_budget and calibration.error_budget.max_error,
            "error_budget": _error_test(calibration),
            "coverage": calibration.coverage,
            "calibrated_on": calibration.source,
            "calibration_rows": len(calibration.scores),
        }


def _threshold_fields(own: OwnThreshold) -> dict[str, Any]:
    return {name: value for name, value in own._asdict().items() if name != "guessed" or value}


def _error_test(calibration: Calibration) -> dict[str, Any] | None:
    """The rows that the error budget rests on, and whether it still holds."""
    if (budget := calibration.error_budget) is None:
        return None
    return {
        "holds": not budget.stale or budget.cutoff is None,
        "tested_on": budget.source,
        "rows": len(budget.sample.right),
        "answers": int(calibration.answered.sum()),
        "errors": int((calibration.answered & ~budget.sample.right).sum()),
    }


def _with_clocks(texts: Iterable[str], now: object) -> Iterable[tuple[str, datetime | None]]:
    if now is None or isinstance(now, datetime):
        return ((text, now) for text in texts)
    clocks: list[Any] = list(now) if isinstance(now, Iterable) else [now]
    texts = list(texts)
    if not all(isinstance(clock, datetime | None) for clock in clocks):
        raise TypeError(
            f"now must be a datetime, not {now!r:.60}. To read a text, use datetime.fromisoformat."
        )
    if len(clocks) != len(texts):
        raise InscopeError(
            f"now has {len(clocks):,} clocks for {len(texts):,} texts. Give one, or one for each."
        )
    return zip(texts, clocks, strict=True)
