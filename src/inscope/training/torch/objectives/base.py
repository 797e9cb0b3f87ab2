"""What the training loop asks of a loss."""

from collections.abc import Callable
from typing import TypeVar

from torch import Tensor, nn

from inscope.errors import InscopeError
from inscope.training.recipe import Recipe
from inscope.training.torch.heads import Outputs

T = TypeVar("T")
Untuned = Callable[[], Outputs]  # a pass that most objectives have no need of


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
