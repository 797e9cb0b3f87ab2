"""A recipe and examples → the encoder to ship."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from inscope.data import Example
from inscope.model.encoder import OnnxEncoder
from inscope.model.spelling import Speller
from inscope.model.storage import Encoder
from inscope.model.tokenizer import Tokenizer
from inscope.progress import Progress
from inscope.research.generative.chain import Chain
from inscope.research.recipes import Recipe
from inscope.research.recipes.generative import Chained, Generative, Hosted
from inscope.scoring.features import Features
from inscope.scoring.scorers import SCORERS
from inscope.training.extra import require_tuning
from inscope.training.onnx.accuracy import smallest_faithful
from inscope.training.onnx.pretrained import untuned
from inscope.training.onnx.vocabulary import warn_if_uncovered

if TYPE_CHECKING:
    from inscope.training.torch.network import Network

FeaturesWith = Callable[[Sequence[str]], Features]
"""Further texts → the features of the examples that were trained on, and then theirs."""


class Trained(NamedTuple):
    encoder: Encoder
    features: FeaturesWith


def trained(
    recipe: Recipe,
    examples: Sequence[Example],
    checked_on: Sequence[str],
    seed: int,
    progress: Progress,
    fields: Collection[str] = (),
    valid: Sequence[Example] = (),
    checkpoint: Path | None = None,
) -> Trained:
    """The encoder to ship. It gives the fields of Features that the scorer reads, and these if it can."""

    def classifier(
        examples: Sequence[Example], valid: Sequence[Example], checked_on: Sequence[str]
    ) -> tuple[OnnxEncoder, FeaturesWith]:
        network = _tuned(recipe, examples, seed, progress, valid, checkpoint)
        encoder = _shipped(
            recipe, network, examples, {"embeddings", SCORERS[recipe.scorer].reads, *fields}, checked_on
        )

        def features(more: Sequence[str]) -> Features:
            found = encoder.encode([*_texts(examples), *more], progress)
            if (
                network is None
                or found.logits is None
                or "sampled_logits" not in fields
                or not recipe.mc_passes
            ):
                return found
            from inscope.training.torch.sampling import sample_logits

            # No scorer learns from these, so the examples are spared the passes.
            sampled = sample_logits(network, recipe, more, seed, progress)
            return replace(found, sampled_logits=np.pad(sampled, [(len(examples), 0), (0, 0), (0, 0)]))

        return encoder, features

    if isinstance(recipe, Hosted):
        from inscope.research.generative.hosted import tuned_by_service

        hosted = tuned_by_service(recipe, examples, seed, progress)
        return Trained(hosted, lambda more: hosted.encode_after(examples, more, progress))
    if not isinstance(recipe, Generative | Chained):
        return Trained(*classifier(examples, valid, checked_on))

    require_tuning()
    from inscope.research.generative.tuning import tuned_decoder, tuned_rewriter

    if isinstance(recipe, Generative):
        decoder = tuned_decoder(recipe, examples, seed, progress, valid, checkpoint)
        return Trained(decoder, lambda more: decoder.encode([*_texts(examples), *more], progress))
    rewrite = tuned_rewriter(recipe, examples, seed, progress, valid, checkpoint)
    rewritten = rewrite.examples(examples, progress)
    valid = rewrite.examples(valid, progress) if recipe.keep == "best" else ()
    encoder, features = classifier(rewritten, valid, _texts(rewritten))
    return Trained(Chain(rewrite, encoder), lambda more: features(rewrite(more, progress)))


def _tuned(
    recipe: Recipe,
    examples: Sequence[Example],
    seed: int,
    progress: Progress,
    valid: Sequence[Example] = (),
    checkpoint: Path | None = None,
) -> "Network | None":
    """The trained network, or None for a recipe that leaves its encoder untuned."""
    if not recipe.objectives:
        return None
    require_tuning()
    from inscope.training.torch.loop import tune

    return tune(recipe, [row for row in examples if not row.out_of_scope], seed, progress, valid, checkpoint)


def _shipped(
    recipe: Recipe,
    network: "Network | None",
    examples: Sequence[Example],
    fields: Collection[str],
    texts: Sequence[str],
) -> OnnxEncoder:
    """The ONNX encoder, giving those fields of Features that it can. It is checked on the texts."""
    if network is None:
        SCORERS[recipe.scorer].check(recipe.scorer, ["embeddings"])
        model, tokenizer = untuned(recipe)
        warn_if_uncovered(recipe.encoder, tokenizer, texts)
    else:
        from inscope.training.torch.export import export

        model, tokenizer = export(network, fields), network.backbone.tokenizer
    if recipe.mend_typos:
        tokenizer = Tokenizer(tokenizer.spec, Speller().knowing(_texts(examples)))
    if recipe.quantise:
        return smallest_faithful(model, tokenizer, sorted(set(texts)))
    return OnnxEncoder(model.SerializeToString(), tokenizer)


def _texts(examples: Sequence[Example]) -> list[str]:
    return [example.text for example in examples]
