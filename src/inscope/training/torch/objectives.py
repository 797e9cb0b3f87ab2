"""Training losses. A new one is a class and a row in `OBJECTIVES`."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, normalize, one_hot

from inscope.errors import InscopeError
from inscope.training.recipes import Recipe
from inscope.training.torch.heads import Outputs

T = TypeVar("T")
Untuned = Callable[[], Outputs]  # a pass that most objectives have no need of
SHORT_RUN, LONG_RUN = 100, 300  # steps, between which the spread loss gains its weight
CORRELATION_MARGIN = 0.5
SUMMED_INTENTS = 512  # at a time


class Objective(nn.Module):
    """Maps a batch's outputs and labels to a scalar. Its own parameters are trained too.

    There is one label a text, and one row of the outputs for each view of each text.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.temperature = recipe.temperature
        self.views = len(recipe.views)
        self.head = recipe.head

    def start(self, untuned: Untuned, labels: Tensor) -> None:
        """Called before training, with one view of a few examples of every intent."""

    def strength(self, steps: int) -> float:
        """The share of its weight that it has in a run of this many steps."""
        return 1

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        raise NotImplementedError

    def required(self, output: T | None, head: str) -> T:
        if output is None:
            raise InscopeError(
                f"The objectives need a head such as {head!r}, not {self.head!r}. Change either."
            )
        return output


def prototype_loss(vectors: Tensor, prototypes: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Cross-entropy of cos(vector, prototype) / τ, on (n, width) vectors and (intents, width) prototypes."""
    return cross_entropy(normalize(vectors, dim=-1) @ normalize(prototypes, dim=-1).T / temperature, labels)


def intent_directions(vectors: Tensor, labels: Tensor) -> Tensor:
    """(intents, width): the mean direction of each intent's vectors. On a GPU, `index_add` would not be repeatable."""
    directions, blocks = normalize(vectors, dim=-1), labels // SUMMED_INTENTS
    members = (blocks == block for block in blocks.unique())
    sums = [one_hot(labels[rows] % SUMMED_INTENTS).T.float() @ directions[rows] for rows in members]
    return normalize(torch.cat(sums), dim=-1)


class Prototypes(Objective):
    """Compares each text with every intent's prototype, so it needs no same-intent pairs in a batch.

    Each of the head's spaces has its own prototypes, which start at the untuned intents' means.
    """

    def start(self, untuned: Untuned, labels: Tensor) -> None:
        self.prototypes = nn.ParameterList(intent_directions(space, labels) for space in untuned().spaces)

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        losses = [
            prototype_loss(space, prototypes, labels.repeat(self.views), self.temperature)
            for space, prototypes in zip(outputs.spaces, self.prototypes, strict=True)
        ]
        return torch.stack(losses).sum()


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


def correlation_loss(chunks: Tensor) -> Tensor:
    """On (views, texts, layers, chunk width): the mean over views of Σ cor[cor > margin].

    cor is the cosine along the batch between one dimension of a layer's chunk and that of the next layer's.
    """
    correlations = cosine_similarity(chunks[:, :, :-1], chunks[:, :, 1:], dim=1)
    return correlations.where(correlations > CORRELATION_MARGIN, 0).sum() / len(chunks)


class Correlation(Objective):
    """LaCL's loss (Cho et al., §3.4), which decorrelates adjacent layers' chunks. It needs a layer-ensemble head."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return correlation_loss(
            self.required(outputs.chunks, "layer-ensemble").unflatten(0, (self.views, -1))
        )


OBJECTIVES: dict[str, type[Objective]] = {
    "prototypes": Prototypes,
    "spread": Spread,
    "correlation": Correlation,
}
