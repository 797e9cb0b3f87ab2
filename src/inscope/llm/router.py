"""Answering locally where the model can, asking an LLM where it cannot, and keeping the LLM's labels."""

import os
import random
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, wait
from dataclasses import replace
from datetime import datetime
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, Literal, Protocol

from inscope._utils import blocks
from inscope.data.dataset import OUT_OF_SCOPE
from inscope.data.words import message_key
from inscope.errors import InscopeError, warn
from inscope.llm.client import LLM
from inscope.llm.labelling import NEVER_SENT, Question
from inscope.llm.labels_file import LabelsFile
from inscope.model.classifier import Classifier
from inscope.model.prediction import Prediction, Request
from inscope.traffic.queue import Picked

DEFAULT_CHECK = 0.05
ASKED = ("unsure", "low_score")  # the reasons for which a message waits for the LLM
MAX_WAITING_CHECKS = 1000
SECONDS_BETWEEN_WARNINGS = 60
ALONE = "The model decides alone."

# Who decided: the model alone, the LLM, or the model because the LLM gave no answer.
Route = Literal["local", "llm", "fallback"]
Checked = Literal["answer", "follow_up", "rejection"]
Verdict = Literal["agreed", "disagreed", "failed"]

Call = Future[str | None]
"""Gives the LLM's label, or None if its reply is none."""


class Tally(Protocol):
    """Where a referrer reports what it does, from any thread."""

    def routed(self, route: Route) -> None: ...
    def checked(self, decision: Checked, verdict: Verdict) -> None: ...
    def warn(self, message: str) -> None: ...


class Counts:
    """The `Tally` of a `Router`."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, ...]] = Counter()
        self._lock = threading.Lock()

    def routed(self, route: Route) -> None:
        with self._lock:
            self.counts[route,] += 1

    def checked(self, decision: Checked, verdict: Verdict) -> None:
        with self._lock:
            self.counts[decision, verdict] += 1

    def warn(self, message: str) -> None:
        warn(message)


class Referrer:
    """Takes a model's predictions to the LLM. It holds no model, so the server can reload its own."""

    def __init__(self, llm: LLM, labels: Path | None, check: float, tally: Tally) -> None:
        if not 0 <= check <= 1:
            raise InscopeError(
                f"The share to check must lie between 0 and 1, not {check}. For 5%, give 0.05."
            )
        self.llm, self._check, self._tally = llm, check, tally
        self._labels = None if labels is None else LabelsFile(labels)
        self._checks: set[Call] = set()  # those not yet done
        self._warned: dict[str, float] = {}  # when each kind of warning was last given
        # A script that ends gives its last checks time to arrive.
        weakref.finalize(self, _finish, self._checks, llm.timeout, llm.timeout)

    def refer(self, question: Question, predictions: list[Prediction]) -> Generator[list[Call], None, None]:
        """Put the LLM's answers into `predictions`. The caller waits up to the timeout for each list of calls.

        Waiting is left to the caller so that both a thread and an event loop can do it. Few calls are queued at a
        time, so a long list does not hold up single messages.
        """
        share, asked = self._random_share(question.model), []
        for place, prediction in enumerate(predictions):
            picked: Picked = "random" if random.random() < share else "chosen"
            if prediction.reason in ASKED and question.eligible:
                asked.append((place, picked))
                continue
            self._tally.routed("local")
            if picked == "random" and prediction.reason not in NEVER_SENT and question.eligible:
                self._in_background(partial(self._run_check, question, prediction))

        reachable = True
        for block in blocks(asked, self.llm.concurrency):
            asks = [partial(self._ask, question, predictions[place], picked) for place, picked in block]
            calls: list[Call] = [self.llm.calls.submit(ask) if reachable else Future() for ask in asks]
            try:
                if reachable:
                    yield calls
            finally:
                for call, ask, (_, picked) in zip(calls, asks, block, strict=True):
                    # The sample must not lose its hard messages, or the model would seem better than it is.
                    if call.cancel() and picked == "random" and self._labels:
                        self._in_background(ask)
            if reachable and not all(call.done() and not call.cancelled() for call in calls):
                self._warn(ALONE, f"The LLM took over {self.llm.timeout:g} s.")
            reachable = any(map(_replied, calls))  # if not, the rest of the list would wait in vain
            for (place, _), call in zip(block, calls, strict=True):
                label = call.result() if _replied(call) else None
                self._tally.routed("llm" if label else "fallback")
                if label:
                    predictions[place] = _answered(predictions[place], label, question.previous)

    def finish(self, seconds: float = inf) -> None:
        """Wait for the checks, for no longer than this."""
        _finish(self._checks, self.llm.timeout, seconds)

    def _random_share(self, model: Classifier) -> float:
        """The chance that a message is labelled whatever the model makes of it. Only such labels are a fair sample."""
        # To drop only the checks would leave a sample of hard messages.
        if len(self._checks) >= MAX_WAITING_CHECKS:
            return 0
        budget = model.state.calibration.error_budget
        return 1 if self._labels and budget and budget.cutoff is None else self._check

    def _in_background(self, ask: Callable[[], str | None]) -> None:
        call = self.llm.calls.submit(ask, background=True)
        self._checks.add(call)
        call.add_done_callback(self._checks.discard)

    def _run_check(self, question: Question, prediction: Prediction) -> str | None:
        decision: Checked = "answer" if prediction.in_scope else "rejection"
        verdict: Verdict = "failed"
        try:
            if label := self._ask(question, prediction, "random"):
                verdict = "agreed" if label == (prediction.intent or OUT_OF_SCOPE) else "disagreed"
            return label
        finally:
            self._tally.checked("follow_up" if prediction.follow_up else decision, verdict)

    def _ask(self, question: Question, prediction: Prediction, picked: Picked) -> str | None:
        """Runs on the LLM's threads, so a label that comes too late for its message is still kept."""
        try:
            label = question.label(self.llm.ask(question.prompt(prediction.text)))
        except Exception as error:
            cause = (
                error if isinstance(error, InscopeError) else f"Asking the LLM raised {type(error).__name__}."
            )
            self._warn(ALONE, cause)
            raise
        if label is None:
            self._warn(ALONE, "The LLM's reply was cut, empty or not one of the labels.")
        else:
            self._keep(question, prediction, label, picked)
        return label

    def _keep(self, question: Question, prediction: Prediction, label: str, picked: Picked) -> None:
        """Append the label, if it would also be true of the message alone and among all the intents."""
        narrowed = len(question.eligible) < len(question.model.intents)
        goes_on = prediction.follow_up or (label == question.previous and label != OUT_OF_SCOPE)
        if self._labels is None or goes_on or (narrowed and label == OUT_OF_SCOPE):
            return
        if _contradicts_author(question.model, prediction.text, label):
            return
        try:
            self._labels.append(prediction.text, label, "chosen" if narrowed else picked)
        except InscopeError as error:
            self._warn("Labels are not being kept.", error)

    def _warn(self, effect: str, cause: object) -> None:
        if time.monotonic() - self._warned.get(effect, -inf) >= SECONDS_BETWEEN_WARNINGS:
            self._warned[effect] = time.monotonic()
            self._tally.warn(f"{effect} {cause}")


def _finish(checks: set[Call], timeout: float, seconds: float) -> None:
    """Wait for the checks, and drop those left after `seconds`, or once a whole `timeout` has brought no reply."""
    deadline, waiting = time.monotonic() + seconds, checks.copy()
    while waiting and (left := deadline - time.monotonic()) > 0:
        done, waiting = wait(waiting, min(timeout, left))
        if not any(map(_replied, done)):
            break
    for check in waiting:
        check.cancel()


def _contradicts_author(model: Classifier, text: str, label: str) -> bool:
    """Whether the model was trained on this message under another label, which `learn` would replace."""
    index, key = model.state.index, message_key(text)
    held = {
        index.labels[number] if number < index.bank.intents else OUT_OF_SCOPE
        for number in index.bank.labels[index.keys == key]
    }
    return bool(held) and label not in held and key not in model.state.origin.learned


def _replied(call: Call) -> bool:
    return call.done() and not call.cancelled() and call.exception() is None


def _answered(prediction: Prediction, label: str, previous: str | None) -> Prediction:
    """The score, threshold, candidates and entities stay the model's, and so does the reason for a rejection."""
    if label == OUT_OF_SCOPE:
        return replace(prediction, answered_by="llm")
    return replace(
        prediction,
        intent=label,
        in_scope=True,
        reason=None,
        requests=[Request(prediction.text, 0, len(prediction.text), label, prediction.score)],
        follow_up=label == previous,
        answered_by="llm",
    )


class Router:
    """Predicts as its model does, but asks the LLM where the model has no answer. Threads may share one.

    If the LLM fails or is late, the model's decision stands. Assign to `model` to route with a newer one.

    Args:
        labels: a .csv or .jsonl file to which the LLM's labels are appended, for `learn`.
        check: the share of all messages that the LLM labels whatever the model says, in the background.
    """

    def __init__(
        self,
        model: Classifier,
        llm: LLM,
        labels: str | os.PathLike[str] | None = None,
        check: float = DEFAULT_CHECK,
    ) -> None:
        self.model, self._tally = model, Counts()
        self._referrer = Referrer(llm, None if labels is None else Path(labels), check, self._tally)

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
        """As `Classifier.predict`. The prediction's `answered_by` is `model` or `llm`."""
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
        """Answer each text, in order, just as `predict` would."""
        only, contexts = (
            each if each is None or isinstance(each, str) else list(each) for each in (only, contexts)
        )
        model = Classifier(self.model.state)  # later edits do not reach the calls in flight
        predictions = model.predict_many(
            texts, top=top, only=only, contexts=contexts, previous=previous, now=now
        )
        for calls in self._referrer.refer(Question(model, only, contexts, previous), predictions):
            wait(calls, self._referrer.llm.timeout)
        return predictions

    def flush(self) -> None:
        """Wait for the checks in the background, so that the labels file and the summary are complete."""
        self._referrer.finish()

    def summary(self) -> dict[str, Any]:
        """The messages so far by who decided, and how often the LLM disagreed with the answers that it checked."""
        counts = self._tally.counts
        routes = {route: counts[route,] for route in ("local", "llm", "fallback")}
        disagreed = counts["answer", "disagreed"]
        messages, checked = sum(routes.values()), disagreed + counts["answer", "agreed"]
        return {
            "messages": messages,
            **routes,
            "local_share": routes["local"] / messages if messages else None,
            "checked": checked,
            "disagreement": disagreed / checked if checked else None,
        }
