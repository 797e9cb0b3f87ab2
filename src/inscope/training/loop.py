"""The one training loop. Everything that differs between methods comes from the recipe."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import islice

import torch
from accelerate import Accelerator

from inscope.data import Example
from inscope.data.paraphrases import paraphrases_for
from inscope.errors import InscopeError, look_up
from inscope.progress import Progress
from inscope.recipes import Recipe
from inscope.training.augmentations import Augmenter
from inscope.training.heads import Outputs
from inscope.training.network import Network
from inscope.training.objectives import OBJECTIVES
from inscope.training.schedule import batches, make_optimiser, rate_factor

STARTING_EXAMPLES = 8  # of each intent, shown to the objectives before training
STARTING_BATCH = 128
MAX_GRADIENT_NORM = 1.0


def tune(recipe: Recipe, examples: Sequence[Example], seed: int, progress: Progress) -> Network:
    """Train a network on in-scope examples. Intents are numbered in sorted order."""
    texts = [example.text for example in examples]
    numbers = {intent: number for number, intent in enumerate(sorted({e.intent for e in examples}))}
    labels = torch.tensor([numbers[example.intent] for example in examples])
    objectives = [look_up(OBJECTIVES, name, "objective")(recipe) for name in recipe.objectives]
    paraphrases = paraphrases_for(recipe, texts)
    # With one intent there is nothing to tell apart, and any loss would only blur the encoder.
    steps = recipe.steps(len(texts)) if len(numbers) > 1 else 0

    rng = random.Random(seed)
    torch.manual_seed(seed)
    accelerator = Accelerator()
    network = Network(recipe).to(accelerator.device).eval()
    augment = Augmenter(rng, network.backbone.mask_token, paraphrases)
    labels = labels.to(accelerator.device)

    sample = _few_of_each(labels.tolist(), rng)
    untuned = _encode(network, [texts[row] for row in sample])
    for objective in objectives:
        objective.start(untuned, labels[sample])

    optimiser = make_optimiser(recipe, network.backbone, [network.head, *objectives])
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, partial(rate_factor, recipe, steps))
    prepared, optimiser = accelerator.prepare(network.train(), optimiser)
    for step, rows in enumerate(islice(batches(len(texts), recipe.batch_size, rng), steps), 1):
        outputs = prepared([[augment(view, texts[row]) for row in rows] for view in recipe.views])
        weighted = zip(recipe.objectives.values(), objectives, strict=True)
        loss = torch.stack(
            [weight * objective(outputs, labels[rows]) for weight, objective in weighted]
        ).sum()
        if not loss.isfinite():
            raise InscopeError(f"Training diverged at step {step}. Set a lower learning_rate.")
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        progress("Training", step, steps)
    return accelerator.unwrap_model(prepared, keep_fp32_wrapper=False).cpu().eval()


def _few_of_each(labels: Sequence[int], rng: random.Random) -> list[int]:
    rows = defaultdict(list)
    for row, label in enumerate(labels):
        rows[label].append(row)
    return [row for own in rows.values() for row in rng.sample(own, min(len(own), STARTING_EXAMPLES))]


@torch.no_grad()
def _encode(network: Network, texts: Sequence[str]) -> Outputs:
    parts = [
        network([texts[start : start + STARTING_BATCH]]) for start in range(0, len(texts), STARTING_BATCH)
    ]
    return Outputs(
        tuple(torch.cat(space, dim=1) for space in zip(*(part.spaces for part in parts), strict=True))
    )
