"""inscope as a scikit-learn classifier of raw texts."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inscope._loading import pack, unpack
from inscope._utils import blocks
from inscope.api import train
from inscope.data import Dataset, as_dataset
from inscope.data.dataset import OUT_OF_SCOPE
from inscope.data.readers.objects import as_texts
from inscope.errors import InscopeError, missing_extra, warn
from inscope.model.encoder import BLOCK_SIZE
from inscope.model.prediction import Prediction
from inscope.scoring.calibration import DEFAULT_BUDGET

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_is_fitted
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(missing_extra("inscope.sklearn", "scikit-learn"), name=error.name) from None

__all__ = ["InscopeClassifier"]


class InscopeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Names a text's class, or rejects it. X is a list or one column of texts.

    Args:
        recipe, encoder, false_reject, max_error, seed, settings: as for `inscope.train`.
        reject_label: what `predict` gives for a rejected text; rows of `y` that have it are out-of-scope
            examples. By default it is -1 among numbers, but 0 where the classes are -1 and 1. Among names it is
            the out-of-scope label that `y` uses, or else "out_of_scope".

    Attributes:
        model_: the trained `inscope.Classifier`.
        classes_: the in-scope labels, sorted.
        reject_label_: the label that `predict` gives for a rejected text.
    """

    def __init__(
        self,
        *,
        recipe: str | None = None,
        encoder: str | os.PathLike[str] | None = None,
        false_reject: float = DEFAULT_BUDGET,
        max_error: float | None = None,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        reject_label: str | float | None = None,
    ) -> None:
        self.recipe = recipe
        self.encoder = encoder
        self.false_reject = false_reject
        self.max_error = max_error
        self.seed = seed
        self.settings = settings
        self.reject_label = reject_label

    def fit(self, X: Any, y: Any) -> Self:
        labels = _column(y, "y")
        dataset = as_dataset(_texts(X), labels)
        values = list(labels)
        label_of = {example.intent: values[example.line - 1] for example in dataset}
        rejected = _reject_label(dataset, label_of) if self.reject_label is None else self.reject_label
        examples = (
            example._replace(out_of_scope=True) if label_of[example.intent] == rejected else example
            for example in dataset
        )
        self.model_ = train(
            replace(dataset, examples=tuple(examples)),
            recipe=self.recipe,
            encoder=self.encoder,
            false_reject=self.false_reject,
            max_error=self.max_error,
            seed=self.seed,
            settings=self.settings,
        )
        intents = sorted(self.model_.intents, key=label_of.__getitem__)
        self._columns = {intent: column for column, intent in enumerate(intents)}
        self.classes_ = np.array([label_of[intent] for intent in intents])
        self.reject_label_ = rejected
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each text's class, or `reject_label_`. Beside a rejection of -1, booleans become 0 and 1."""
        columns = [self._columns.get(each.intent or "", -1) for each in self._predictions(X, top=1)]
        if self.classes_.dtype == bool and -1 not in columns:
            return self.classes_[columns]
        same_type = isinstance(self.reject_label_, str) == isinstance(self.classes_[0], str)
        return np.array([*self.classes_, self.reject_label_], None if same_type else object)[columns]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return each class's probability given that the text is in scope, with shape (texts, classes).

        A text that cannot be scored, such as a blank one, gets a uniform distribution.
        """
        check_is_fitted(self)
        texts = _texts(X)
        probabilities = np.ones((len(texts), len(self.classes_)))
        for row, prediction in zip(
            probabilities, self._predictions(texts, top=len(self.classes_)), strict=True
        ):
            for candidate in prediction.candidates:
                row[self._columns[candidate.intent]] = candidate.confidence
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Return each text's in-scope score. `predict` rejects those below `model_.threshold`, and any unsure ones."""
        return np.array([prediction.score for prediction in self._predictions(X, top=1)], np.float64)

    def _predictions(self, X: Any, top: int) -> Iterator[Prediction]:
        check_is_fitted(self)
        for block in blocks(_texts(X), BLOCK_SIZE):
            yield from self.model_.predict_many(block, top=top)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"model_": pack(self.model_)} if "model_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"model_": unpack(state["model_"])} if "model_" in state else state)


def _reject_label(dataset: Dataset, label_of: Mapping[str, Any]) -> Any:
    """The default for this data. `label_of` maps each of its labels to the value that `y` has."""
    labels = set(label_of.values())
    if all(isinstance(label, str) for label in labels):
        return next((label_of[name] for name in dataset.out_of_scope_labels), OUT_OF_SCOPE)
    if labels == {-1, 1}:  # the usual names of two classes
        return 0
    if len(labels) == 2 and -1 in labels:
        warn(
            "The label -1 means out of scope, so only one class is left. If it is a class of its own, set "
            "reject_label to a number that y does not use."
        )
    return -1


def _texts(X: Any) -> list[str]:
    return as_texts(_column(X, "X"))


def _column(table: Any, name: str) -> Any:
    if getattr(table, "ndim", 1) != 2:
        return table
    if table.shape[1] != 1:
        raise InscopeError(
            f"{name} has {table.shape[1]} columns. Pass one; X is the texts themselves, not their features."
        )
    return table.squeeze(axis=1)
