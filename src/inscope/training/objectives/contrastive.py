"""Contrastive losses: pull texts that belong together closer than the rest of the batch."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from inscope.training.heads import Outputs
from inscope.training.objectives.base import Objective


def contrastive_loss(vectors: Tensor, groups: Tensor, temperature: float, floor: float = -1) -> Tensor:
    """Khosla et al.'s loss on (n, width) vectors, whose positives are the other members of their group.

    The mean over anchors i, and over their positives j, of −log(exp(s_ij / τ) / Σ_k≠i exp(s_ik / τ)),
    where s is the cosine, raised to `floor`. An anchor with no positive is left out.
    """
    vectors = normalize(vectors, dim=-1)
    itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    logits = (vectors @ vectors.T).clamp(min=floor) / temperature
    log_shares = logits.masked_fill(itself, torch.finfo(logits.dtype).min).log_softmax(dim=1)
    positive = (groups[:, None] == groups) & ~itself
    losses = -log_shares.where(positive, 0).sum(dim=1) / positive.sum(dim=1).clamp(min=1)
    return losses.sum() / positive.any(dim=1).sum().clamp(min=1)


class SupervisedContrastive(Objective):
    """LaCL's loss, as its authors' code has it: positives averaged outside the log, cosines floored at 0.

    It needs texts of one intent in a batch, so it suits large batches and two views.
    """

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        views = outputs.embeddings
        return contrastive_loss(
            views.flatten(end_dim=1), labels.repeat(len(views)), self.temperature, floor=0
        )
