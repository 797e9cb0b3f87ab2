"""What the training loop asks of a loss."""

from torch import Tensor, nn

from inscope.recipes import Recipe
from inscope.training.heads import Outputs


class Objective(nn.Module):
    """Maps a batch's outputs and its labels, (texts,), to a scalar. Its parameters are trained too."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.temperature = recipe.temperature

    def start(self, untuned: Outputs, labels: Tensor) -> None:
        """Called before training, with one view of a few examples of every intent."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        raise NotImplementedError
