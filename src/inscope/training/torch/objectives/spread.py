"""Keeping an intent's examples apart."""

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
    """Labels alone pull an intent into a point, and with it every stranger on the same topic.

    This keeps what tells one message from another, as SimCSE does, but needs no second view.
    """

    def strength(self, steps: int) -> float:
        """A short run has not yet pulled its intents together, and this would only hold it back."""
        return min(max((steps - SHORT_RUN) / (LONG_RUN - SHORT_RUN), 0), 1)

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return torch.stack([spread_loss(space, self.temperature) for space in outputs.spaces]).sum()
