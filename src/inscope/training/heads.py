"""Heads turn the backbone's vectors, (..., layers, width), into what is trained and scored."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

COMPRESSION_WIDTH = 1024


class Outputs(NamedTuple):
    """In training, each tensor starts with the axes (views, texts)."""

    spaces: tuple[Tensor, ...]  # the representations that the scorer compares, with equal weight
    chunks: Tensor | None = None  # (..., layers, chunk width)

    @property
    def embeddings(self) -> Tensor:
        if len(self.spaces) == 1:
            return self.spaces[0]
        return torch.cat([normalize(space, dim=-1) for space in self.spaces], dim=-1)


class LastLayer(nn.Module):
    def __init__(self, depth: int, width: int) -> None:
        super().__init__()

    def forward(self, layers: Tensor) -> Outputs:
        return Outputs((layers[..., -1, :],))


class LayerEnsemble(nn.Module):
    """LaCL's global compression layer (Cho et al., §3.3).

    One MLP, shared by all layers, compresses each to a chunk. The chunks, joined, are z.
    """

    def __init__(self, depth: int, width: int) -> None:
        super().__init__()
        self.compress = nn.Sequential(
            nn.Linear(width, COMPRESSION_WIDTH),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(COMPRESSION_WIDTH, math.ceil(width / depth)),
        )

    def forward(self, layers: Tensor) -> Outputs:
        chunks = self.compress(layers)
        return Outputs((normalize(chunks.flatten(start_dim=-2), dim=-1),), chunks)


class LayerEnsembleAndLastLayer(LayerEnsemble):
    """z starts from noise, so on little data the pretrained last layer beside it is what finds strangers."""

    def forward(self, layers: Tensor) -> Outputs:
        ensemble = super().forward(layers)
        return Outputs((*ensemble.spaces, layers[..., -1, :]), ensemble.chunks)


HEADS: dict[str, Callable[[int, int], nn.Module]] = {
    "last-layer": LastLayer,
    "layer-ensemble": LayerEnsemble,
    "layer-ensemble+last-layer": LayerEnsembleAndLastLayer,
}
