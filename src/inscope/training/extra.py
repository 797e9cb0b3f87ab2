"""What depends on the `train` extra being installed."""

import importlib.metadata
import importlib.util

from inscope.errors import InscopeError, warn
from inscope.research.recipes import Recipe

TRAIN_EXTRA = ("torch", "transformers", "accelerate")
INSTALL = "run `pip install 'inscope[train]'`"


def default_recipe() -> str:
    if not (missing := _missing_for_tuning()):
        return "default"
    warn(f"{missing} is not installed, so this uses the untuned recipe 'instant'. For the others, {INSTALL}.")
    return "instant"


def require_tuning() -> None:
    if missing := _missing_for_tuning():
        raise InscopeError(
            f"This needs {missing}, which is not installed: {INSTALL}. The recipe 'instant' does not."
        )


def versions(recipe: Recipe) -> dict[str, str]:
    packages = ("inscope", "onnxruntime", "tokenizers", *(TRAIN_EXTRA if recipe.objectives else ()))
    return {package: importlib.metadata.version(package) for package in packages}


def _missing_for_tuning() -> str | None:
    return next((package for package in TRAIN_EXTRA if importlib.util.find_spec(package) is None), None)
