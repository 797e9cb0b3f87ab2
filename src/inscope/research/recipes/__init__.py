"""Methods, by name."""

from collections.abc import Mapping

from inscope.errors import InscopeError, look_up
from inscope.research.recipes.generative import GENERATIVE_RECIPES, GENERATIVE_SCHEDULES
from inscope.research.recipes.papers import CORRELATION_WEIGHT, PAPER_RECIPES, PAPER_SCHEDULES
from inscope.scoring.scorers import SCORERS
from inscope.training.recipe import Recipe

__all__ = ["PAPER_RECIPES", "RECIPES", "Recipe", "resolve"]

DEFAULT = Recipe(
    head="layer-ensemble+last-layer",
    objectives={"prototypes": 1, "spread": 1, "correlation": CORRELATION_WEIGHT},
    temperature=0.1,
    views=("typo?+span-mask?",),
    intent_names=True,
    dropout=0,
    freeze="lower-third",
    epochs=4,
    max_steps=1200,
    bank_vectors=3000,
    mend_typos=True,
)
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

RECIPES = {
    "default": DEFAULT,
    "accurate": DEFAULT.with_settings({"encoder": "sentence-transformers/all-MiniLM-L12-v2"}),
    "multilingual": DEFAULT.with_settings({"encoder": MULTILINGUAL, "mend_typos": False}),
    "instant": Recipe(encoder="Xenova/all-MiniLM-L6-v2"),
    **PAPER_RECIPES,
    **GENERATIVE_RECIPES,
}
SCHEDULES = PAPER_SCHEDULES | GENERATIVE_SCHEDULES


def resolve(name: str, paper: bool, settings: Mapping[str, object]) -> Recipe:
    """The named recipe, with its paper's encoder and schedule if asked, and then the settings."""
    recipe = look_up(RECIPES, name, "recipe")
    if paper and name not in SCHEDULES:
        raise InscopeError(f"The recipe {name!r} comes from no paper. These do: {', '.join(SCHEDULES)}.")
    recipe = recipe.with_settings({**(SCHEDULES[name] if paper else {}), **settings})
    look_up(SCORERS, recipe.scorer, "scorer")
    return recipe
