"""train, load and evaluate: the Python interface, which the command line calls too."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from inscope.calibration import check_budget
from inscope.data import Data, as_dataset, text_key
from inscope.data.checks import warn_about
from inscope.errors import InscopeError, warn
from inscope.progress import Progress, silent
from inscope.review.evaluation import Evaluation, evaluation_of
from inscope.runtime import saved
from inscope.runtime.classifier import Classifier

MOST_SEED = 2**32 - 1


def train(
    data: Data,
    labels: Iterable[object] | None = None,
    *,
    recipe: str | None = None,
    paper: bool = False,
    encoder: str | os.PathLike[str] | None = None,
    false_reject: float = 0.05,
    valid: Data | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> Classifier:
    """Train a classifier on a file, a Dataset, or texts and their labels.

    Args:
        recipe: `default`, or `instant` where torch is not installed, unless named.
        paper: use the encoder and schedule of the recipe's paper, which want a GPU.
        encoder: a Hugging Face name or a folder, in place of the recipe's.
        false_reject: the share of genuine messages that may be rejected.
        valid: labelled messages to set the threshold on, in place of rows held out of `data`.
        seed: the same examples and seed give the same model, in any order.
        settings: overrides of the recipe's settings, such as `{"epochs": 5}`.
        progress: called with a stage's name, the units done and the units in all.
    """
    from inscope import building  # brings in onnx and the Hub client, which predicting has no use for
    from inscope.recipes import resolve

    check_budget(false_reject)
    if not 0 <= seed <= MOST_SEED:
        raise InscopeError(f"The seed must lie between 0 and {MOST_SEED}, not {seed}.")
    name = building.default_recipe() if recipe is None else recipe
    overrides = {**(settings or {}), **({} if encoder is None else {"encoder": os.fspath(encoder)})}
    method = resolve(name, paper, overrides)
    dataset = as_dataset(data, labels)
    warn_about(dataset)

    validation = None if valid is None else as_dataset(valid)
    built = building.build(method, dataset, validation, false_reject, seed, progress or silent)
    origin = saved.Origin(
        recipe=name, settings=method.model_dump(mode="json"), seed=seed, versions=building.versions(method)
    )
    return Classifier(saved.Parts(*built, origin))


def load(path: str | os.PathLike[str], *, threads: int | None = None) -> Classifier:
    """Open a saved model. Batches run on `threads` cores, by default all."""
    return Classifier(saved.load(Path(path), threads))


def evaluate(model: Classifier, data: Data, labels: Iterable[object] | None = None) -> Evaluation:
    """Measure a model on labelled messages. A label that it does not know counts as out of scope."""
    dataset = as_dataset(data, labels)
    seen = set(map(text_key, model.texts))
    if repeated := sum(text_key(text) in seen for text in dataset.texts):
        warn(
            f"The model was trained on {repeated:,} of the {len(dataset):,} test rows, which flatters the figures."
        )
    return evaluation_of(dataset, model.predict_many(dataset.texts, top=1), model.intents)
