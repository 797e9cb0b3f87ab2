"""The stage that gives a model its entities."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from inscope._utils import reported_blocks
from inscope.data import Dataset
from inscope.entities.annotations import Tagged, Tagging, annotated_texts, private_texts, swapped
from inscope.entities.extractor import Extractor
from inscope.entities.fitting import Row, fit
from inscope.entities.parsers import make_parsers
from inscope.entities.rules import make_hints, make_lists, make_matchers
from inscope.entities.tagger import Tagger, hinted_cues
from inscope.entities.word_vectors import word_vectors
from inscope.errors import InscopeError
from inscope.model.encoder import BLOCK_SIZE, OnnxEncoder
from inscope.model.messages import Whole, whole_of
from inscope.model.static_encoder import EmbeddingEncoder, StaticEncoder
from inscope.text.generic import english_words
from inscope.training.job import Job
from inscope.training.onnx.token_output import project_tokens

COMMON_WORDS = 300  # a listed phrase that is one of these counts only in capitals
MAX_ROWS = 20_000  # their words' vectors are held in memory
COPIES, ENOUGH_ROWS = 2, 1500  # each example with spans gets copies with other values, up to this many rows


def make_rules(job: Job, dataset: Dataset, language: str) -> Extractor | None:
    """An extractor with no tagger yet, or None for data with no entities. It names bad patterns before tuning."""
    if not dataset.entity_types and not job.entities:
        return None
    parsers = make_parsers(dataset, job.entities, job.recipe.parser_language, language)
    common = [word for word, _ in english_words().most_common(COMMON_WORDS)]
    return Extractor(None, make_lists(dataset, common), make_matchers(dataset), parsers, make_hints(dataset))


def learn_tagger(
    job: Job, dataset: Dataset, encoder: EmbeddingEncoder
) -> tuple[EmbeddingEncoder, Tagger | None]:
    """Fit a tagger on the encoder's token vectors. The encoder that comes back gives tag scores in their place."""
    if isinstance(encoder, StaticEncoder):
        encoder = encoder.with_token_vectors()
    tagging = Tagging(dataset)
    texts = sorted(annotated_texts(dataset))
    rng = random.Random(job.seed)
    examples = [tagging(text) for text in rng.sample(texts, min(len(texts), MAX_ROWS))]
    copies = min(COPIES * len(dataset.spans), ENOUGH_ROWS - len(examples))
    examples += [tagging(*copy) for copy in swapped(dataset, copies, rng)]
    if not (rows := list(_rows(job, encoder, [tagged for tagged in examples if tagged.words], dataset))):
        raise InscopeError(
            "The encoder can read none of the examples, so no entity can be learned. Choose another."
        )
    fitted = fit(rows, tagging.labels, job.seed, job.progress)
    if isinstance(encoder, StaticEncoder):
        return encoder.projected(fitted.projection, fitted.bias), fitted.tagger
    graph = project_tokens(encoder.graph, fitted.projection, fitted.bias)
    return OnnxEncoder(graph, encoder.reader, encoder.threads, encoder.token_bag), fitted.tagger


def _rows(job: Job, encoder: EmbeddingEncoder, examples: Sequence[Tagged], dataset: Dataset) -> Iterator[Row]:
    private, hints = private_texts(dataset), make_hints(dataset)
    for block in reported_blocks(examples, BLOCK_SIZE, "Reading entities", job.progress):
        read = [(tagged, whole_of(encoder.reader, tagged.words[0].string)) for tagged in block]
        readable = [(tagged, whole.tokens) for tagged, whole in read if isinstance(whole, Whole)]
        passes = encoder([tokens for _, tokens in readable]).tokens if readable else None
        for ((words, tags), _), whole in zip(readable, () if passes is None else passes, strict=True):
            vectors = word_vectors(encoder, words, whole).astype(np.float16)
            yield Row(vectors, hinted_cues(words, hints), tags, words[0].string in private)
