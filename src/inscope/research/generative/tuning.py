"""Tuning a decoder to write the examples' labels."""

from collections.abc import Sequence
from pathlib import Path

import torch

from inscope._utils import Progress, fingerprint, is_main_process, replacing
from inscope.data import Example
from inscope.research.generative.chain import Rewriter
from inscope.research.generative.decoder import Decoder
from inscope.research.generative.network import DecoderNetwork
from inscope.research.recipes.generative import Chained, Generative
from inscope.training.paraphrases import paraphrases_for
from inscope.training.torch.loop import exportable_network, tune

STANDARDISATION_TEXTS = 256
INFERENCE_SETTINGS = {"decoding", "beams", "scorer", "mc_passes", "mc_dropout"}


def tuned_decoder(
    recipe: Generative,
    examples: Sequence[Example],
    seed: int,
    progress: Progress,
    valid: Sequence[Example] = (),
    checkpoint: Path | None = None,
) -> Decoder:
    """Tune a decoder. With a checkpoint, its weights are cached beside it for runs with the same training."""
    recipe.check_scorer(("embeddings", "logits"))
    examples = [example for example in examples if not example.out_of_scope]
    network = DecoderNetwork(recipe, sorted({example.intent for example in examples}))

    def train(checkpoint: Path | None) -> None:
        tune(recipe, examples, seed, progress, valid, checkpoint, make_network=lambda *_: network)

    if checkpoint is None:
        train(None)
    elif (cached := checkpoint.with_name(_checkpoint_name(recipe, examples, seed, valid))).exists():
        network.load_state_dict(torch.load(cached, weights_only=True))
    else:
        unfinished = cached.with_suffix(".unfinished.checkpoint")
        train(unfinished)
        if is_main_process():
            with replacing(cached) as partial, partial.open("wb") as file:
                torch.save(network.state_dict(), file)
            unfinished.unlink(missing_ok=True)
    sample = examples[:: max(1, len(examples) // STANDARDISATION_TEXTS)]
    return network.eval().decoder().standardised_on([example.text for example in sample])


def tuned_rewriter(
    recipe: Chained,
    examples: Sequence[Example],
    seed: int,
    progress: Progress,
    valid: Sequence[Example] = (),
    checkpoint: Path | None = None,
) -> Rewriter:
    if recipe.objectives:  # check the classifier's settings before the generator's long training
        exportable_network(recipe, sorted({example.intent for example in examples}))
    decoder = tuned_decoder(recipe.generator, examples, seed, progress, valid, checkpoint)
    return Rewriter(decoder, recipe.with_message)


def _checkpoint_name(
    recipe: Generative, examples: Sequence[Example], seed: int, valid: Sequence[Example]
) -> str:
    selects_best = recipe.keep == "best"  # selection decodes the validation rows, so decoding settings matter
    settings = recipe.model_dump_json(exclude={"paraphrases", *(() if selects_best else INFERENCE_SETTINGS)})
    rows = [[row[:2] for row in part] for part in (examples, valid if selects_best else ())]
    paraphrases = paraphrases_for(recipe, [example.text for example in examples])  # key on their content
    return f"decoder.{fingerprint((settings, seed, rows, paraphrases))}.checkpoint"
