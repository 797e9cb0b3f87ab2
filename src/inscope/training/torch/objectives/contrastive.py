"""Contrastive losses: pull texts that belong together closer than the rest of the batch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from inscope.training.torch.heads import Outputs
from inscope.training.torch.objectives.base import Objective, Untuned

ADVERSARIAL_STEP = 0.1


def contrastive_loss(vectors: Tensor, groups: Tensor, temperature: float, floor: float = -1) -> Tensor:
    """Khosla et al.'s loss on (n, width) vectors, whose positives are the other members of their group.

    The mean over anchors i, and over their positives j, of −log(exp(s_ij / τ) / Σ_k≠i exp(s_ik / τ)),
    where s is the cosine, raised to `floor`. An anchor with no positive is left out.
    """
    vectors = normalize(vectors, dim=-1)
    itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    logits = (vectors @ vectors.T).clamp(min=floor) / temperature
    log_probabilities = logits.masked_fill(itself, torch.finfo(logits.dtype).min).log_softmax(dim=1)
    positive = (groups[:, None] == groups) & ~itself
    losses = -log_probabilities.where(positive, 0).sum(dim=1) / positive.sum(dim=1).clamp(min=1)
    return losses.sum() / positive.any(dim=1).sum().clamp(min=1)


class SupervisedContrastive(Objective):
    """Supervised contrastive loss. It needs same-intent pairs in a batch: use large batches or two views."""

    floor: float = -1

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return contrastive_loss(outputs.embeddings, labels.repeat(self.views), self.temperature, self.floor)


class LaclContrastive(SupervisedContrastive):
    """LaCL's loss as in its code, not its Eq. 1: positives averaged outside the log, cosines floored at 0."""

    floor = 0


class AdversarialContrastive(Objective):
    """Zeng et al., 2021: the second view perturbs each token vector along the cross-entropy's gradient."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        labels = labels.repeat(self.views)
        loss = cross_entropy(self.required(outputs.logits, "gru"), labels, reduction="sum")
        perturbed = self.required(outputs.adversarial, "gru")(loss, ADVERSARIAL_STEP)
        return contrastive_loss(
            torch.cat([outputs.embeddings, perturbed]), labels.repeat(2), self.temperature
        )


class NtXent(Objective):
    """NT-Xent: a text's only positives are its other views. It needs two views, and uses no labels."""

    def start(self, untuned: Untuned, labels: Tensor) -> None:
        self.project: nn.Module = nn.Identity()

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        texts = torch.arange(len(labels), device=labels.device).repeat(self.views)
        return contrastive_loss(self.project(outputs.embeddings), texts, self.temperature)


class ProjectedNtXent(NtXent):
    """CLIM (Li et al., 2021): NT-Xent through a projector, which is dropped after training."""

    def start(self, untuned: Untuned, labels: Tensor) -> None:
        width = untuned().embeddings.shape[1]
        self.project = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
