"""Backbone and head together."""

from collections.abc import Sequence

from torch import nn

from inscope.errors import look_up
from inscope.recipes import Recipe
from inscope.training.backbone import Backbone
from inscope.training.heads import HEADS, Outputs
from inscope.training.packing import fastest_exact


class Network(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        head = look_up(HEADS, recipe.head, "head")
        self.backbone = Backbone(recipe)
        self.head = head(self.backbone.depth, self.backbone.width)
        self._pool = fastest_exact(self.backbone)

    def forward(self, views: Sequence[Sequence[str]]) -> Outputs:
        """Encode every view of a batch in one pass."""
        sequences = self.backbone.tokenizer([text for view in views for text in view])
        return self.head(self._pool(self.backbone, sequences).unflatten(0, (len(views), -1)))
