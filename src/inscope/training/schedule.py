"""The order of the rows, the optimiser, and its learning rate over time."""

import math
import random
from collections.abc import Iterator, Sequence

import torch
from torch import nn

from inscope.recipes import Recipe


def batches(rows: int, size: int, rng: random.Random) -> Iterator[list[int]]:
    """Endless shuffled passes. Each is cut evenly, since a short last batch would be a noisy step."""
    count = math.ceil(rows / size)
    while True:
        order = rng.sample(range(rows), rows)
        yield from (order[start::count] for start in range(count))


def make_optimiser(recipe: Recipe, pretrained: nn.Module, new: Sequence[nn.Module]) -> torch.optim.AdamW:
    """AdamW with a higher rate for new weights, and no decay on biases and norms."""
    groups = [
        {
            "params": [p for p in module.parameters() if p.requires_grad and (p.ndim > 1) == decays],
            "lr": recipe.learning_rate if module is pretrained else recipe.head_learning_rate,
            "weight_decay": recipe.weight_decay * decays,
        }
        for module in (pretrained, *new)
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, eps=1e-6, fused=True)


def rate_factor(recipe: Recipe, steps: int, step: int) -> float:
    """The share of the full learning rate at a step: a linear warm-up, then the recipe's decay."""
    warmup = round(recipe.warmup * steps)
    if step < warmup:
        return (step + 1) / warmup
    if recipe.decay == "none":
        return 1
    return (1 + math.cos(math.pi * (step - warmup) / max(1, steps - warmup))) / 2
