"""LaCL's correlation loss (Cho et al., §3.4)."""

from torch import Tensor
from torch.nn.functional import cosine_similarity

from inscope.training.torch.heads import Outputs
from inscope.training.torch.objectives.base import Objective

MARGIN = 0.5


def correlation_loss(chunks: Tensor) -> Tensor:
    """On (views, texts, layers, chunk width): the mean over views of Σ cor[cor > margin].

    cor is the cosine along the batch between one dimension of a layer's chunk and that of the next layer's.
    """
    correlations = cosine_similarity(chunks[:, :, :-1], chunks[:, :, 1:], dim=1)
    return correlations.where(correlations > MARGIN, 0).sum() / len(chunks)


class Correlation(Objective):
    """Decorrelates the chunks of adjacent layers. It needs a layer-ensemble head."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return correlation_loss(
            self.required(outputs.chunks, "layer-ensemble").unflatten(0, (self.views, -1))
        )
