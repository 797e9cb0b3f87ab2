"""The margin loss of Zhou et al., 2021."""

import torch
from torch import Tensor

from inscope.training.torch.heads import Outputs
from inscope.training.torch.objectives.base import Objective


def margin_loss(vectors: Tensor, labels: Tensor) -> Tensor:
    """mean d over pairs of one label + mean max(0, ξ − d) over the other pairs.

    d is the squared distance over the width, and ξ the batch's largest d within a label.
    """
    squares = vectors.square().sum(dim=1)
    distances = (squares[:, None] + squares - 2 * vectors @ vectors.T) / vectors.shape[1]
    other = labels[:, None] != labels
    same = ~other & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    margin = (distances * same).max()
    pull = (distances * same).sum() / same.sum().clamp(min=1)
    return pull + ((margin - distances).relu() * other).sum() / other.sum().clamp(min=1)


class Margin(Objective):
    """The margin loss on the embeddings. It needs same-intent pairs in a batch."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return margin_loss(outputs.embeddings, labels.repeat(self.views))
