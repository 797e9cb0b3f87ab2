"""The stages from a recipe and examples to the parts of a model."""

import importlib.metadata
import importlib.util
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from inscope.calibration import Calibration, Source, rows_needed
from inscope.data import Dataset, Example
from inscope.data.findings import warn_briefly
from inscope.data.splits import canonical, hold_out
from inscope.errors import InscopeError, warn
from inscope.features import Features
from inscope.generative.chain import Chain
from inscope.graph.pretrained import untuned
from inscope.graph.shipping import smallest_faithful
from inscope.graph.vocabulary import warn_if_uncovered
from inscope.progress import Progress
from inscope.recipes import Recipe
from inscope.recipes.generative import Chained, Generative, Hosted
from inscope.runtime.calibrating import calibration_of, stand_ins, unseen_in_scope
from inscope.runtime.encoder import OnnxEncoder
from inscope.runtime.index import Index
from inscope.runtime.saved import Encoder
from inscope.scorers import SCORERS

if TYPE_CHECKING:
    from inscope.training.network import Network

TRAIN_EXTRA = ("torch", "transformers", "accelerate")
INSTALL = "run `pip install 'inscope[train]'`"
MOST_HELD_OUT = 999  # more would barely steady the threshold

FeaturesWith = Callable[[Sequence[str]], Features]
"""Further texts → the features of the examples that were trained on, and then theirs."""


class Rows(NamedTuple):
    kept: list[Example]  # to train on
    unseen: list[Example]  # to calibrate on
    source: Source


class Trained(NamedTuple):
    encoder: Encoder
    features: FeaturesWith


def default_recipe() -> str:
    if not (missing := _missing_for_tuning()):
        return "default"
    warn(f"{missing} is not installed, so this uses the untuned recipe 'instant'. For the others, {INSTALL}.")
    return "instant"


def build(
    recipe: Recipe,
    dataset: Dataset,
    valid: Dataset | None,
    false_reject: float,
    seed: int,
    progress: Progress,
) -> tuple[Encoder, Index, Calibration]:
    rows = split(recipe, dataset, valid, false_reject, seed)
    encoder, features = trained(recipe, rows.kept, dataset.texts, seed, progress)
    return encoder, *fit(recipe.scorer, rows, features(_texts(rows.unseen)), false_reject)


def split(recipe: Recipe, dataset: Dataset, valid: Dataset | None, false_reject: float, seed: int) -> Rows:
    examples = canonical(dataset)
    if valid is not None:
        warn_briefly(valid.findings)
        unseen = unseen_in_scope(valid, dataset.intents, dataset.texts)
        return Rows(examples, sorted(Example(row.text, row.intent) for row in unseen), "valid")
    in_scope = sum(not example.out_of_scope for example in examples)
    count = rows_needed(false_reject, at_least=min(round(recipe.hold_out * in_scope), MOST_HELD_OUT))
    kept, held = hold_out(examples, count, seed)
    return Rows(kept, held, "hold-out") if held else Rows(kept, stand_ins(kept), "stand-ins")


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
        network = tuned(recipe, examples, seed, progress, valid, checkpoint)
        encoder = shipped(recipe, network, {"embeddings", SCORERS[recipe.scorer].reads, *fields}, checked_on)

        def features(more: Sequence[str]) -> Features:
            found = encoder.encode([*_texts(examples), *more], progress)
            if (
                network is None
                or found.logits is None
                or "sampled_logits" not in fields
                or not recipe.mc_passes
            ):
                return found
            from inscope.training.sampling import sample_logits

            # No scorer learns from these, so the examples are spared the passes.
            sampled = sample_logits(network, recipe, more, seed, progress)
            return replace(found, sampled_logits=np.pad(sampled, [(len(examples), 0), (0, 0), (0, 0)]))

        return encoder, features

    if isinstance(recipe, Hosted):
        from inscope.generative.hosted import tuned_by_service

        hosted = tuned_by_service(recipe, examples, seed, progress)
        return Trained(hosted, lambda more: hosted.encode_after(examples, more, progress))
    if not isinstance(recipe, Generative | Chained):
        return Trained(*classifier(examples, valid, checked_on))

    require_tuning()
    from inscope.generative.tuning import tuned_decoder, tuned_rewriter

    if isinstance(recipe, Generative):
        decoder = tuned_decoder(recipe, examples, seed, progress, valid, checkpoint)
        return Trained(decoder, lambda more: decoder.encode([*_texts(examples), *more], progress))
    rewrite = tuned_rewriter(recipe, examples, seed, progress, valid, checkpoint)
    rewritten = rewrite.examples(examples, progress)
    valid = rewrite.examples(valid, progress) if recipe.keep == "best" else ()
    encoder, features = classifier(rewritten, valid, _texts(rewritten))
    return Trained(Chain(rewrite, encoder), lambda more: features(rewrite(more, progress)))


def tuned(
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
    from inscope.training.loop import tune

    return tune(recipe, [row for row in examples if not row.out_of_scope], seed, progress, valid, checkpoint)


def shipped(
    recipe: Recipe, network: "Network | None", fields: Collection[str], texts: Sequence[str]
) -> OnnxEncoder:
    """The ONNX encoder, giving those fields of Features that it can. It is checked on the texts."""
    if network is None:
        SCORERS[recipe.scorer].check(recipe.scorer, ["embeddings"])
        model, tokenizer = untuned(recipe)
        warn_if_uncovered(recipe.encoder, tokenizer, texts)
    else:
        from inscope.training.export import export

        model, tokenizer = export(network, fields), network.backbone.tokenizer
    if recipe.quantise:
        return smallest_faithful(model, tokenizer, sorted(set(texts)))
    return OnnxEncoder(model.SerializeToString(), tokenizer)


def fit(scorer: str, rows: Rows, features: Features, false_reject: float) -> tuple[Index, Calibration]:
    """On the features of the kept rows, followed by those of the unseen ones."""
    kept = len(rows.kept)
    index = Index.fit(rows.kept, features[:kept], scorer)
    calibration = calibration_of(index, rows.unseen, features[kept:], rows.source, false_reject)
    if rows.source == "hold-out" and SCORERS[scorer].monotone:
        index = Index.fit(rows.kept + rows.unseen, features, scorer)
    return index, calibration


def require_tuning() -> None:
    if missing := _missing_for_tuning():
        raise InscopeError(
            f"This needs {missing}, which is not installed: {INSTALL}. The recipe 'instant' does not."
        )


def versions(recipe: Recipe) -> dict[str, str]:
    packages = ("inscope", "onnxruntime", "tokenizers", *(TRAIN_EXTRA if recipe.objectives else ()))
    return {package: importlib.metadata.version(package) for package in packages}


def _missing_for_tuning() -> str | None:
    return next((package for package in TRAIN_EXTRA if importlib.util.find_spec(package) is None), None)


def _texts(examples: Sequence[Example]) -> list[str]:
    return [example.text for example in examples]
