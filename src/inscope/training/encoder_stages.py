"""The stages that make a model's encoder: tune, export, quantise, fit it to the scorer, and make it static."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import onnx

from inscope.data import Dataset, Example
from inscope.entities.annotations import Tagging
from inscope.errors import InscopeError
from inscope.model.encoder import OnnxEncoder
from inscope.model.static_encoder import EmbeddingEncoder, StaticEncoder
from inscope.scoring.scorers import SCORERS
from inscope.scoring.scorers.kernel import ridge_weight
from inscope.text.generic import generic
from inscope.text.normalising import Normaliser
from inscope.text.reader import Reader
from inscope.training.job import Job, require_tuning
from inscope.training.language import warn_if_uncovered
from inscope.training.onnx.centring import centred_if_crowded
from inscope.training.onnx.pretrained import untuned
from inscope.training.onnx.quantise import quantise_if_accurate
from inscope.training.onnx.token_output import add_middle_layer
from inscope.training.reading import reader_for

if TYPE_CHECKING:
    from inscope.training.torch.network import Network
    from inscope.training.torch.trainer import Trainer

MIN_STATIC_BAG_SHARE = 1 / 3  # of the recipe's `token_bag`


def make_graph(
    job: Job, examples: Sequence[Example], normaliser: Normaliser | None, tagging: Tagging | None
) -> tuple[onnx.ModelProto, Reader]:
    """Tune and export. The network's memory is freed before the graph is quantised."""
    network = tune(job, examples, normaliser, tagging)
    return export(job, network, examples, normaliser, tagging is not None)


def tune(
    job: Job,
    examples: Sequence[Example],
    normaliser: Normaliser | None = None,
    tagging: Tagging | None = None,
    trainer: "Callable[..., Trainer] | None" = None,
) -> "Network | None":
    """The network tuned on the in-scope examples, and distilled if the recipe asks. None if it has no objectives."""
    if job.recipe.static_width:
        job.recipe.check_scorer(["embeddings"])
    if not job.recipe.objectives:
        if job.recipe.student_blocks:
            raise InscopeError(
                "Only a tuned encoder can be distilled. For student_blocks, use the recipe 'fast'."
            )
        return None
    require_tuning()
    from inscope.training.torch.distilling import distil
    from inscope.training.torch.trainer import Trainer

    in_scope = [example for example in examples if not example.out_of_scope]
    tags = tagging.of([example.text for example in in_scope]) if tagging and job.recipe.tagging else None
    if normaliser:
        in_scope = [example._replace(text=normaliser(example.text)) for example in in_scope]
    if job.recipe.student_blocks:
        job.recipe.check_scorer(["embeddings", "layers"])
    network = (trainer or Trainer)(job.recipe, in_scope, job.seed, job.progress, tags).run()
    return distil(job.recipe, network, in_scope, job.seed, job.progress)


def export(
    job: Job,
    network: "Network | None",
    examples: Sequence[Example],
    normaliser: Normaliser | None = None,
    with_tokens: bool = False,
    extra_outputs: Collection[str] = (),
) -> tuple[onnx.ModelProto, Reader]:
    """The network's fp32 ONNX graph, or else the encoder's published one, with a reader for the examples."""
    recipe, texts = job.recipe, [example.text for example in examples]
    if network is None:
        recipe.check_scorer(["embeddings"])
        graph, tokenizer = untuned(recipe, with_tokens)
        warn_if_uncovered(recipe.encoder, tokenizer, list(map(normaliser, texts)) if normaliser else texts)
    else:
        from inscope.training.torch.export import to_onnx

        outputs = {"embeddings", SCORERS[recipe.scorer].reads, *extra_outputs}
        graph, tokenizer = to_onnx(network, outputs, with_tokens, recipe.quantise), network.backbone.tokenizer
    if with_tokens:
        add_middle_layer(graph, tuned_for_tags=network is not None and recipe.tagging > 0)
    return graph, reader_for(job, tokenizer, examples, normaliser)


def quantise(job: Job, graph: onnx.ModelProto, reader: Reader, texts: Sequence[str]) -> bytes:
    """The graph in int8, if the recipe asks and that stays accurate on the texts."""
    if not job.recipe.quantise:
        return graph.SerializeToString()
    return quantise_if_accurate(graph, reader, sorted(set(texts)))


def fit_to_scorer(job: Job, graph: bytes, reader: Reader, dataset: Dataset) -> OnnxEncoder:
    """The encoder that ships. For the kernel scorer, crowded embeddings are centred.

    The token bag weighs less as examples grow plentiful. A static model keeps some, as its only sign of word order.
    """
    if SCORERS[job.recipe.scorer].learn_from_bank:
        graph = centred_if_crowded(graph, reader, sorted(set(dataset.texts)), generic("requests"))
    share = ridge_weight(np.array(list(dataset.intents.values())))
    if job.recipe.static_width:
        share = max(share, MIN_STATIC_BAG_SHARE)
    return OnnxEncoder(graph, reader, token_bag=job.recipe.token_bag * share)


def make_static(job: Job, encoder: OnnxEncoder, examples: Sequence[Example]) -> EmbeddingEncoder:
    """Static token vectors in the encoder's place, if the recipe asks."""
    if not job.recipe.static_width:
        return encoder
    from inscope.training.static_vectors import static_vectors  # imports scipy, which is slow

    teacher = OnnxEncoder(encoder.graph, encoder.reader)  # without the token bag
    vectors = static_vectors(job, teacher, examples, job.recipe.static_width)
    return StaticEncoder(vectors, encoder.reader, encoder.token_bag)
