"""A cosine softmax against one learned prototype for each intent."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from inscope.training.torch.heads import Outputs
from inscope.training.torch.objectives.base import Objective, Untuned


def prototype_loss(vectors: Tensor, prototypes: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Cross-entropy of cos(vector, prototype) / τ, on (n, width) vectors and (intents, width) prototypes."""
    return cross_entropy(normalize(vectors, dim=-1) @ normalize(prototypes, dim=-1).T / temperature, labels)


class Prototypes(Objective):
    """Compares each text with every intent's prototype, so it needs no same-intent pairs in a batch.

    Each of the head's spaces has its own prototypes, which start at the untuned intents' means.
    """

    def start(self, untuned: Untuned, labels: Tensor) -> None:
        members = one_hot(labels).T.float()
        means = [members @ normalize(space, dim=-1) for space in untuned().spaces]
        self.prototypes = nn.ParameterList(normalize(mean, dim=-1) for mean in means)

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        losses = [
            prototype_loss(space, prototypes, labels.repeat(self.views), self.temperature)
            for space, prototypes in zip(outputs.spaces, self.prototypes, strict=True)
        ]
        return torch.stack(losses).sum()
