"""A loss that keeps an intent's examples apart."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from inscope.training.torch.heads import Outputs
from inscope.training.torch.objectives.base import Objective

SHORT_RUN, LONG_RUN = 100, 300  # steps


def spread_loss(vectors: Tensor, temperature: float) -> Tensor:
    """The mean over i of log Σ_j exp((cos(i, j) − 1) / τ): NT-Xent with each row as its own positive."""
    directions = normalize(vectors, dim=-1)
    return ((directions @ directions.T - 1) / temperature).logsumexp(dim=1).mean()


class Spread(Objective):
    """Stops an intent from collapsing to a point, which would attract out-of-scope messages on its topic.

    Like SimCSE, it preserves the differences between messages, but it needs no second view.
    """

    def strength(self, steps: int) -> float:
        """Ramp the weight from 0 to 1 with the run's length. In a short run it would only slow learning."""
        return min(max((steps - SHORT_RUN) / (LONG_RUN - SHORT_RUN), 0), 1)

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return torch.stack([spread_loss(space, self.temperature) for space in outputs.spaces]).sum()
