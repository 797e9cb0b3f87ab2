"""The Python interface, which the command line calls too."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from inscope._loading import load, research
from inscope._utils import Progress, silent
from inscope.data import Data, Dataset, Example, as_dataset, spelled_as
from inscope.data.checks import warn_about
from inscope.data.descriptions import with_description_rows
from inscope.data.splits import canonical
from inscope.errors import InscopeError, explains_missing_packages
from inscope.evaluation.audit import Audit, audit_of
from inscope.evaluation.evaluation import Evaluation, evaluate_model
from inscope.evaluation.folds import Folds
from inscope.llm.client import LLM
from inscope.llm.jobs import LlmJob
from inscope.llm.labelling import filled_in
from inscope.llm.writing import DEFAULT_EXAMPLES, written_examples
from inscope.model.classifier import Classifier
from inscope.model.messages import Messages, read_messages
from inscope.scoring.background import GenericEmbeddings
from inscope.scoring.calibration import DEFAULT_BUDGET
from inscope.storage import hub
from inscope.storage.folder import edit_lock
from inscope.traffic.comparison import Comparison, comparison_on_labels, comparison_on_log
from inscope.traffic.discovery import Discovery, discovery_of
from inscope.traffic.drift import Drift, drift_of
from inscope.traffic.labels import Labels, as_labels, labels_or_log, labels_so_far
from inscope.traffic.learning import Learning, learning_of
from inscope.traffic.logs import Log, read_log
from inscope.traffic.review import DEFAULT_PICKS, Pool, Review, ReviewInputs
from inscope.training.job import Job, default_recipe
from inscope.training.language import for_language, warn_if_not_english
from inscope.training.recipes import EVERYDAY_SETTINGS, RECIPES, Recipe
from inscope.training.split import Split

if TYPE_CHECKING:
    from inscope.training.pipeline import Trained


@explains_missing_packages
def train(
    data: Data,
    labels: Iterable[object] | None = None,
    *,
    recipe: str | None = None,
    paper: bool = False,
    encoder: str | os.PathLike[str] | None = None,
    false_reject: float = DEFAULT_BUDGET,
    max_error: float | None = None,
    valid: Data | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    entities: Iterable[str] = (),
    progress: Progress | None = None,
) -> Classifier:
    """Train a classifier on a file, a Dataset, or texts and their labels.

    Args:
        recipe: `default`, or `instant` where torch is not installed, unless named. With no recipe or
            encoder named, examples that are not in English get the multilingual encoder.
        paper: use the encoder and schedule of the recipe's paper, which want a GPU.
        encoder: a Hugging Face name or a folder, in place of the recipe's.
        false_reject: the share of genuine messages that may be rejected.
        max_error: the share of the answers that may be wrong. It is tested on `valid`, or else on rows that are
            kept out of the model. With too few rows, the model answers nothing yet.
        valid: labelled messages to set the threshold on, in place of rows held out of `data`.
        seed: the same examples and seed give the same model, in any order.
        settings: overrides of the recipe's settings, such as `{"epochs": 5}`.
        entities: types to find with no examples: number, amount-of-money, date, time or email.
        progress: called with a stage's name, the units done and the units in all.
    """
    name = default_recipe() if recipe is None else recipe
    asked = [entities] if isinstance(entities, str) else list(entities)
    method, fit = _method(name, paper, encoder, settings)
    job = Job(name, method, seed, false_reject, progress or silent, entities=asked, max_error=max_error)
    dataset = as_dataset(data, labels)
    warn_about(dataset)
    dataset = with_description_rows(dataset)
    if recipe is None and encoder is None:
        job = for_language(job, dataset.texts, settings or {})
    elif recipe in RECIPES and encoder is None:
        warn_if_not_english(job, dataset.texts, settings or {})
    known = [*dataset.intents, *dataset.out_of_scope_labels]
    return Classifier(
        fit(job, dataset, None if valid is None else spelled_as(as_dataset(valid), known)).state
    )


@contextmanager
def editing(path: str | os.PathLike[str]) -> Iterator[Classifier]:
    """Load a model, and save it back if the block succeeds. Other writers of the folder wait meanwhile."""
    if hub.hub_id(path):
        raise InscopeError(
            f"No model at {path}: there is no such folder, and a model on the Hub cannot be changed in place. "
            f'Change a copy, which Python makes with inscope.load("{path}").save("model").'
        )
    with edit_lock(Path(path)) as folder:
        opened, model = folder.stat(), load(folder)
        yield model
        if not (folder.exists() and os.path.samestat(opened, folder.stat())):
            raise InscopeError(
                f"{path} was moved or replaced during the edit, so nothing was saved. Try again."
            )
        model.save(folder)


@explains_missing_packages
def evaluate(model: Classifier, data: Data, labels: Iterable[object] | None = None) -> Evaluation:
    """Measure a model on labelled messages. A label that it does not know counts as out of scope."""
    evaluation, _ = evaluate_model(model, as_dataset(data, labels))
    return evaluation


@explains_missing_packages
def audit(
    data: Data,
    labels: Iterable[object] | None = None,
    *,
    recipe: str = "instant",
    encoder: str | os.PathLike[str] | None = None,
    false_reject: float = DEFAULT_BUDGET,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Estimate how a model would do from its training data alone, and find doubtful labels.

    The arguments are those of `train`. A recipe that tunes its encoder is trained eight times.
    """
    method, fit = _method(recipe, False, encoder, settings)
    job = Job(recipe, method, seed, false_reject, progress or silent)
    if recipe == "hosted":
        raise InscopeError("An audit would start eight jobs for a hosted model. Choose another recipe.")
    dataset = as_dataset(data, labels)
    warn_about(dataset)
    if not dataset:
        raise InscopeError(
            "An audit measures on examples, and this data has only descriptions. Add examples."
        )
    dataset = with_description_rows(dataset)
    if recipe == "instant" and encoder is None:
        job = for_language(job, dataset.texts, settings or {})
    examples = canonical(dataset)
    texts = [example.text for example in examples]

    def encode(trained_on: list[Example]) -> tuple[Messages, GenericEmbeddings | None]:
        model = fit(job, dataset, split=Split(trained_on, [], "valid")).state
        return read_messages(model.encoder, texts, job.progress), model.index.generic

    folds = Folds(examples, seed, encode, job.recipe.scorer, tunes=bool(job.recipe.objectives))
    return audit_of(dataset, folds, false_reject, job.progress)


@explains_missing_packages
def discover(
    model: Classifier,
    messages: str | os.PathLike[str] | Iterable[str],
    *,
    min_size: int = 5,
    progress: Progress | None = None,
) -> Discovery:
    """Cluster the messages that the model rejects. They are texts, or a file: lines, a table, a server's log."""
    texts = read_log(messages) if isinstance(messages, str | os.PathLike) else messages
    return discovery_of(model.state, texts, min_size, progress or silent)


@explains_missing_packages
def review(
    model: Classifier,
    log: Log,
    *,
    labels: Data | Labels | None = None,
    next: int = DEFAULT_PICKS,
    seed: int = 0,
    llm: LLM | None = None,
    resume: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Review:
    """Pick the `next` messages to label. The log is texts, or a file: lines, a table, a server's log.

    Args:
        labels: those done so far, such as earlier queues. A file need not exist yet.
        seed: settles the random picks. Keep it from round to round.
        llm: fills in each pick's `intent`.
        resume: a file that keeps the LLM's replies, so that a second run does not pay for them again.
    """
    if next < 1:
        raise InscopeError(f"next must be at least 1, not {next}.")
    inputs, done, progress = ReviewInputs.of(log, labels), labels_so_far(labels), progress or silent
    pool = Pool(model.state, read_log(log, progress), done, seed, progress)
    picks = [pick for pick, _ in pool.picks(done, next)]
    return Review(
        pool.lines, filled_in(picks, model, LlmJob(llm, resume, progress)) if llm else picks, inputs
    )


@explains_missing_packages
def generate(
    data: Data,
    labels: Iterable[object] | None = None,
    *,
    llm: LLM,
    examples: int = DEFAULT_EXAMPLES,
    resume: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Have an LLM write what each intent lacks of this many `examples`. Only the new ones are returned.

    They are marked `llm-written`, so they never set a threshold. `resume` is as for `review`.
    """
    return written_examples(as_dataset(data, labels), LlmJob(llm, resume, progress or silent), examples)


@explains_missing_packages
def learn(
    model: Classifier,
    data: Data | Labels,
    labels: Iterable[object] | None = None,
    *,
    false_reject: float | None = None,
    max_error: float | None = None,
    tune: bool = True,
    progress: Progress | None = None,
) -> Learning:
    """Make a new model from this one and labelled traffic, with a threshold for that traffic. This one is untouched.

    `data` is filled-in queues, of which only the random picks set the threshold, or any other labelled data,
    which is taken for a random sample. With `max_error`, or the model's own, some random picks stay out of the
    model to test that budget. With enough labels and torch, the encoder is tuned too, unless `tune` is False.
    """
    return learning_of(
        model.state, as_labels(data, labels), false_reject, max_error, tune, progress or silent
    )


@explains_missing_packages
def compare(
    old: Classifier,
    new: Classifier,
    data: Data,
    labels: Iterable[object] | None = None,
    *,
    progress: Progress | None = None,
) -> Comparison:
    """Measure two models on the same labelled messages. On a log, or texts alone, list the answers that changed."""
    progress = progress or silent
    found = as_dataset(data, labels) if labels is not None else labels_or_log(data, progress)
    if isinstance(found, Dataset):
        return comparison_on_labels(old.state, new.state, found, progress)
    return comparison_on_log(old.state, new.state, found)


@explains_missing_packages
def drift(
    model: Classifier, log: Log, *, baseline: Log | None = None, progress: Progress | None = None
) -> Drift:
    """Test whether a log differs from the model's calibration rows, or from an earlier log, the `baseline`."""
    progress = progress or silent
    earlier = None if baseline is None else read_log(baseline, progress)
    return drift_of(model.state, read_log(log, progress), earlier, progress)


def _method(
    name: str, paper: bool, encoder: str | os.PathLike[str] | None, settings: Mapping[str, object] | None
) -> tuple[Recipe, Callable[..., "Trained"]]:
    """The recipe with its settings, and the function that trains it: the product's, or that of `research/`."""
    from inscope.training import pipeline  # imports onnx and the Hub client, which predicting does not need

    overrides = {**(settings or {}), **({} if encoder is None else {"encoder": os.fspath(encoder)})}
    if name in RECIPES and not paper and overrides.keys() <= EVERYDAY_SETTINGS:
        return RECIPES[name].with_settings(overrides), pipeline.train
    return research().resolve(name, paper, overrides), research().train
