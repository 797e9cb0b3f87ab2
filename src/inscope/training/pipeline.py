"""The stages from a recipe and examples to the parts of a model."""

from inscope.data import Dataset
from inscope.model.index import Index
from inscope.model.storage import Encoder
from inscope.progress import Progress
from inscope.research.recipes import Recipe
from inscope.scoring.calibration import Calibration
from inscope.training.encoders import trained
from inscope.training.extra import default_recipe, require_tuning, versions
from inscope.training.fitting import Rows, fit, split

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
