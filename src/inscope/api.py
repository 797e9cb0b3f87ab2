"""train, load, evaluate, audit and discover: the Python interface, which the command line calls too."""

import os
from collections.abc import Iterable, Mapping

# ONNX Runtime reports to Microsoft unless this is set before it starts, and `import inscope` comes here first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from inscope.data import Data, Dataset, Example, as_dataset, read_texts, text_key
from inscope.data.checks import warn_about
from inscope.data.findings import warn_briefly
from inscope.data.splits import canonical
from inscope.errors import InscopeError, warn
from inscope.evaluation.audit import Audit, audit_of
from inscope.evaluation.discovery import Discovery, discovery_of
from inscope.evaluation.evaluation import Evaluation, evaluation_of
from inscope.evaluation.folds import Folds
from inscope.model import hub
from inscope.model import storage as saved
from inscope.model.classifier import Classifier
from inscope.model.prediction import Prediction
from inscope.progress import Progress, silent
from inscope.research.generative.storage import any_encoder
from inscope.research.recipes import Recipe, resolve
from inscope.research.recipes.generative import Hosted
from inscope.scoring.calibration import check_budget
from inscope.scoring.features import Features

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
    from inscope.training import (
        pipeline as building,  # brings in onnx and the Hub client, which predicting has no use for
    )

    name = building.default_recipe() if recipe is None else recipe
    method = _method(name, paper, encoder, settings, false_reject, seed)
    dataset = as_dataset(data, labels)
    warn_about(dataset)

    validation = None if valid is None else as_dataset(valid)
    built = building.build(method, dataset, validation, false_reject, seed, progress or silent)
    origin = saved.Origin(
        recipe=name, settings=method.model_dump(mode="json"), seed=seed, versions=building.versions(method)
    )
    return Classifier(saved.Parts(*built, origin))


def load(path: str | os.PathLike[str], *, threads: int | None = None) -> Classifier:
    """Open a saved model: a folder, or a Hugging Face Hub id such as "owner/name" or "owner/name@revision".

    A `Path` is always a folder. Batches run on `threads` cores, by default all.
    """
    return Classifier(saved.load(hub.locate(path), threads, any_encoder))


def evaluate(model: Classifier, data: Data, labels: Iterable[object] | None = None) -> Evaluation:
    """Measure a model on labelled messages. A label that it does not know counts as out of scope."""
    dataset = as_dataset(data, labels)
    return evaluation_of(dataset, predict_unseen(model, dataset), model.intents)


def predict_unseen(model: Classifier, dataset: Dataset) -> list[Prediction]:
    """Answer test rows, with a warning if some were skipped or the model holds some."""
    warn_briefly(dataset.findings)
    seen = set(map(text_key, model.texts))
    if repeated := sum(text_key(text) in seen for text in dataset.texts):
        warn(
            f"The model was trained on {repeated:,} of the {len(dataset):,} test rows, which flatters the figures."
        )
    return model.predict_many(dataset.texts)


def audit(
    data: Data,
    labels: Iterable[object] | None = None,
    *,
    recipe: str = "instant",
    encoder: str | os.PathLike[str] | None = None,
    false_reject: float = 0.05,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Estimate how a model would do from its training data alone, and find doubtful labels.

    The arguments are those of `train`. A recipe that tunes its encoder is trained eight times.
    """
    from inscope.training import pipeline as building

    method = _method(recipe, False, encoder, settings, false_reject, seed)
    if isinstance(method, Hosted):
        raise InscopeError("An audit would start eight jobs for a hosted model. Choose another recipe.")
    dataset, report = as_dataset(data, labels), progress or silent
    warn_about(dataset)
    examples = canonical(dataset)
    texts = [example.text for example in examples]

    def encode(trained_on: list[Example]) -> Features:
        return building.trained(method, trained_on, texts, seed, report).encoder.encode(texts, report)

    folds = Folds(examples, seed, encode, method.scorer, tunes=bool(method.objectives))
    return audit_of(dataset, folds, false_reject, report)


def discover(
    model: Classifier,
    messages: str | os.PathLike[str] | Iterable[str],
    *,
    min_size: int = 5,
    progress: Progress | None = None,
) -> Discovery:
    """Cluster the messages that the model rejects. They are texts, or a file: lines, a table, a server's log."""
    texts = read_texts(messages) if isinstance(messages, str | os.PathLike) else messages
    return discovery_of(model._parts, texts, min_size, progress or silent)


def _method(
    name: str,
    paper: bool,
    encoder: str | os.PathLike[str] | None,
    settings: Mapping[str, object] | None,
    false_reject: float,
    seed: int,
) -> Recipe:
    """The recipe to follow, once the arguments are known to be sound."""
    check_budget(false_reject)
    if not 0 <= seed <= MOST_SEED:
        raise InscopeError(f"The seed must lie between 0 and {MOST_SEED}, not {seed}.")
    overrides = {**(settings or {}), **({} if encoder is None else {"encoder": os.fspath(encoder)})}
    return resolve(name, paper, overrides)
