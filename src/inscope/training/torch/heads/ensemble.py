"""LaCL's implicit layer ensemble (Cho et al., §3.3), and its variants (§5.2)."""

import math

from torch import Tensor, nn
from torch.nn.functional import normalize

from inscope.training.torch.backbone import Backbone, States
from inscope.training.torch.heads.base import Head, Outputs

COMPRESSION_WIDTH = 1024


class LayerEnsemble(Head):
    """One shared MLP compresses each layer to a chunk. The joined chunks are the embedding, the paper's z."""

    def __init__(self, backbone: Backbone, intents: int) -> None:
        super().__init__(backbone, intents)
        self.middle = backbone.depth // 2
        self.compress = nn.Sequential(
            nn.Linear(backbone.width, COMPRESSION_WIDTH),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(COMPRESSION_WIDTH, math.ceil(backbone.width / backbone.depth)),
        )

    def members(self, layers: Tensor) -> Tensor:
        return layers

    def forward(self, states: States) -> Outputs:
        chunks = self.compress(self.members(states.layers))
        return Outputs((normalize(chunks.flatten(start_dim=1), dim=-1),), states.layers, chunks)


class LayerEnsembleAndLastLayer(LayerEnsemble):
    """The ensemble plus the pretrained last layer.

    The ensemble starts from random weights, so on little data the last layer detects out-of-scope messages.
    """

    with_ensemble = True

    def forward(self, states: States) -> Outputs:
        if not self.with_ensemble:
            return Head.forward(self, states)
        ensemble = super().forward(states)
        return ensemble._replace(spaces=(*ensemble.spaces, states.last_mean))

    def drop_untrained(self) -> None:
        self.with_ensemble = False


class UpperEnsembleAtInference(LayerEnsemble):
    """Variant 1: trained on all layers, scored on the upper half."""

    def members(self, layers: Tensor) -> Tensor:
        return layers if self.training else layers[:, self.middle :]


class UpperEnsemble(LayerEnsemble):
    """Variant 2: trained and scored on the upper half."""

    def members(self, layers: Tensor) -> Tensor:
        return layers[:, self.middle :]
