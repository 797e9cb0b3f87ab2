"""Monte Carlo dropout: several passes with dropout left on. ONNX graphs have none, so this needs torch."""

from collections.abc import Sequence

import numpy as np
import torch

from inscope._utils import Progress
from inscope.errors import warn
from inscope.scoring.features import Floats
from inscope.training.recipe import Recipe
from inscope.training.torch.backbone import dropouts
from inscope.training.torch.network import Network

FALLBACK_RATE = 0.1


def sample_logits(
    network: Network, recipe: Recipe, texts: Sequence[str], seed: int, progress: Progress
) -> Floats:
    """Sample logits as (texts, passes, intents). The network's dropout rate is not restored afterwards."""
    rate = recipe.mc_dropout or max((dropout.p for dropout in dropouts(network.backbone)), default=0)
    if not rate:
        warn(f"The encoder was trained without dropout, so MC dropout uses a rate of {FALLBACK_RATE}.")
    for dropout in dropouts(network):
        dropout.p = rate or FALLBACK_RATE
    torch.manual_seed(seed)
    passes = []
    for done in range(recipe.mc_passes):
        passes.append(np.asarray(network.train().infer(texts).logits))
        progress("Sampling with dropout", done + 1, recipe.mc_passes)
    network.eval()
    return np.stack(passes, axis=1)
