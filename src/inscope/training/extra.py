"""What depends on the `train` extra being installed."""

import importlib.metadata
import importlib.util

from inscope.errors import InscopeError, missing_extra, warn
from inscope.training.recipe import Recipe

TRAIN_EXTRA = ("torch", "transformers", "accelerate")


def default_recipe() -> str:
    if not (missing := _missing_package()):
        return "default"
    warn(f"This uses the untuned recipe 'instant'. {missing_extra('Tuning', missing, 'train')}")
    return "instant"


def require_tuning() -> None:
    if missing := _missing_package():
        raise InscopeError(missing_extra("Every recipe but 'instant'", missing, "train"))


def versions(recipe: Recipe) -> dict[str, str]:
    packages = ("inscope", "onnxruntime", "tokenizers", *(TRAIN_EXTRA if recipe.objectives else ()))
    return {package: importlib.metadata.version(package) for package in packages}


def _missing_package() -> str | None:
    return next((package for package in TRAIN_EXTRA if importlib.util.find_spec(package) is None), None)
