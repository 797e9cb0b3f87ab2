"""Every recipe by name: the product's and the papers'."""

from collections.abc import Mapping

from inscope.errors import InscopeError, look_up
from inscope.research.recipes.generative import GENERATIVE_RECIPES, GENERATIVE_SCHEDULES
from inscope.research.recipes.papers import PAPER_RECIPES, PAPER_SCHEDULES
from inscope.training.recipe import Recipe
from inscope.training.recipes import RECIPES

ALL_RECIPES = RECIPES | PAPER_RECIPES | GENERATIVE_RECIPES
SCHEDULES = PAPER_SCHEDULES | GENERATIVE_SCHEDULES


def resolve(name: str, paper: bool, settings: Mapping[str, object]) -> Recipe:
    """The named recipe, with its paper's encoder and schedule if asked, and then the settings."""
    recipe = look_up(ALL_RECIPES, name, "recipe")
    if paper and name not in SCHEDULES:
        raise InscopeError(f"The recipe {name!r} comes from no paper. These do: {', '.join(SCHEDULES)}.")
    return recipe.with_settings({**(SCHEDULES[name] if paper else {}), **settings})
