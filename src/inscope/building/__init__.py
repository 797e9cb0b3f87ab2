"""The stages from a recipe and examples to the parts of a model."""

from inscope.building.encoders import trained
from inscope.building.extra import default_recipe, require_tuning, versions
from inscope.building.fitting import Rows, fit, split
from inscope.calibration import Calibration
from inscope.data import Dataset
from inscope.progress import Progress
from inscope.recipes import Recipe
from inscope.runtime.index import Index
from inscope.runtime.saved import Encoder

__all__ = ["Rows", "build", "default_recipe", "fit", "require_tuning", "split", "trained", "versions"]


def build(
    recipe: Recipe,
    dataset: Dataset,
    valid: Dataset | None,
    false_reject: float,
    seed: int,
    progress: Progress,
) -> tuple[Encoder, Index, Calibration]:
    rows = split(recipe, dataset, valid, false_reject, seed)
    encoder, features = trained(recipe, rows.kept, dataset.texts, seed, progress)
    return encoder, *fit(
        recipe.scorer, rows, features([row.text for row in rows.unseen]), false_reject, recipe.bank_vectors
    )
