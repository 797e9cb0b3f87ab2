"""From examples to a model."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from onnx import ModelProto

from inscope.data import Dataset
from inscope.data.dataset import DESCRIPTION
from inscope.data.splits import other_messages
from inscope.entities.annotations import Tagging
from inscope.entities.extractor import Extractor
from inscope.model.encoder import Encoder
from inscope.model.index import Index
from inscope.model.messages import Messages, read_messages
from inscope.model.state import ModelState
from inscope.scoring.features import Features
from inscope.text.reader import Reader
from inscope.text.stance import StanceTagger
from inscope.training.encoder_stages import fit_to_scorer, make_graph, make_static, quantise
from inscope.training.entities import learn_tagger, make_rules
from inscope.training.indexing import build_index, calibrate_index, encode_generic
from inscope.training.job import Job
from inscope.training.language import language_of
from inscope.training.reading import normaliser_for
from inscope.training.recipes import DEFAULT, STATIC
from inscope.training.split import Split, split_rows

SMALL_TOKEN_BAG = 0.1


class Trained(NamedTuple):
    """A model, and the intermediate results from which a benchmark fits other scorers."""

    state: ModelState
    split: Split
    features: Features  # of the training rows
    held: Messages  # the calibration rows


def train(
    job: Job,
    dataset: Dataset,
    valid: Dataset | None = None,
    split: Split | None = None,
    make_graph: Callable[..., tuple[ModelProto, Reader]] = make_graph,
) -> Trained:
    """Split, prepare, tune, export, quantise, index and calibrate. Benchmarks and the audit bring their own split."""
    split = split or split_rows(job, dataset, valid)
    texts = [example.text for example in split.train]
    if split.tests_error and split.source == "hold-out":
        # No stage may see them.
        dataset = replace(dataset, examples=tuple(other_messages(dataset, split.calibration)))
    # Tuning the default encoder on descriptions alone takes a minute and gains nothing.
    untuned = job.recipe in (DEFAULT, STATIC) and all(row.source == DESCRIPTION for row in split.train)
    if split.source == "descriptions" or (split.tests_error and split.source == "hold-out"):
        job = with_small_token_bag(job)

    language = job.recipe.language or language_of(dataset.texts)
    normaliser = normaliser_for(job, dataset, language)
    extractor = make_rules(job, dataset, language)
    graph_job = replace(job, recipe=job.recipe.with_settings({"objectives": {}})) if untuned else job
    graph, reader = make_graph(
        graph_job, split.train, normaliser, Tagging(dataset) if dataset.spans else None
    )
    if normaliser and StanceTagger.packaged().knows(language):
        reader = replace(reader, stance_tagger=StanceTagger.packaged())
    transformer = fit_to_scorer(job, quantise(job, graph, reader, dataset.texts), reader, dataset)
    encoder = make_static(job, transformer, split.train)
    if extractor and dataset.spans:
        encoder, tagger = learn_tagger(job, dataset, encoder)
        extractor = replace(extractor, tagger=tagger)

    features = encoder.encode(texts, job.progress)
    index = build_index(job, split.train, features, encode_generic(job, encoder))
    return calibrated_model(job, dataset, split, encoder, features, index, language, extractor)


def with_small_token_bag(job: Job) -> Job:
    """The job for examples whose tokens add little: a sample of the traffic, which lacks few words, or descriptions."""
    token_bag = min(job.recipe.token_bag, SMALL_TOKEN_BAG)
    return replace(job, recipe=job.recipe.with_settings({"token_bag": token_bag}))


def calibrated_model(
    job: Job,
    dataset: Dataset,
    split: Split,
    encoder: Encoder,
    features: Features,
    index: Index,
    language: str | None = None,
    extractor: Extractor | None = None,
) -> Trained:
    """The last stage, which every kind of encoder goes through. `features` are those of the training rows."""
    held = read_messages(encoder, [example.text for example in split.calibration], job.progress)
    index, calibration = calibrate_index(job, encoder, index, split, features, held)
    contexts = {intent: dataset.contexts[intent] for intent in index.intents if intent in dataset.contexts}
    descriptions = {intent: each for intent, each in dataset.descriptions.items() if intent in index.intents}
    state = ModelState(
        encoder,
        index,
        calibration,
        job.origin(language),
        contexts=contexts,
        extractor=extractor,
        descriptions=descriptions,
    )
    return Trained(state, split, features, held)
