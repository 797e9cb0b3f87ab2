"""What happens at each step: its rows, its losses and its learning rate."""

import math
import random
from collections.abc import Iterator, Sequence

import torch
from torch import nn

from inscope.data.splits import balanced_sample
from inscope.errors import InscopeError
from inscope.training.recipe import Recipe


def batches(
    labels: Sequence[int], size: int, rng: random.Random, max_imbalance: float | None = None
) -> Iterator[list[int]]:
    """Endless shuffled passes over the rows. Each is cut evenly, since a short last batch would be a noisy step."""
    while True:
        order = balanced_sample(labels, max_imbalance, rng)
        count = math.ceil(len(order) / size)
        yield from (order[start::count] for start in range(count))


def weights_at(recipe: Recipe, steps: int, step: int) -> dict[str, float]:
    return recipe.first_objectives if recipe.first_objectives and step < steps // 2 else recipe.objectives


def make_optimiser(recipe: Recipe, pretrained: nn.Module, new: Sequence[nn.Module]) -> torch.optim.AdamW:
    """AdamW with a rate of its own for new weights, and no decay on biases and norms."""
    groups = [
        {
            "params": [p for p in module.parameters() if p.requires_grad and (p.ndim > 1) == decays],
            "full_rate": recipe.learning_rate if module is pretrained else recipe.head_learning_rate,
            "weight_decay": recipe.weight_decay * decays,
        }
        for module in (pretrained, *new)
        for decays in (True, False)
    ]
    if not any(group["params"] for group in groups):
        raise InscopeError("This recipe has no weights to train. Set another head, or freeze less.")
    return torch.optim.AdamW(groups, eps=1e-6, fused=True)


def set_rate(
    optimiser: torch.optim.Optimizer, recipe: Recipe, steps: int, step: int, boost: float = 1
) -> None:
    """Set this step's learning rate: a linear warm-up, then the recipe's decay."""
    warmup = round(recipe.warmup * steps)
    if step < warmup:
        share = (step + 1) / warmup
    elif recipe.decay == "cosine":
        share = (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
    else:
        share = 1
    for group in optimiser.param_groups:
        group["lr"] = boost * share * group["full_rate"]
