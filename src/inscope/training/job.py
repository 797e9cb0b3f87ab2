"""What one training run is asked to do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from inscope._utils import Progress, silent
from inscope.data import Example
from inscope.errors import InscopeError
from inscope.model.state import Origin
from inscope.scoring.calibration import DEFAULT_BUDGET, check_budget
from inscope.training.extra import versions
from inscope.training.recipe import Recipe

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Job:
    recipe_name: str
    recipe: Recipe
    seed: int = 0
    false_reject: float = DEFAULT_BUDGET
    progress: Progress = silent

    # Only benchmarks set these.
    extra_outputs: Collection[str] = ()  # fields of Features to export beside those that the scorer reads
    selection_rows: Sequence[Example] = ()  # validation rows on which `keep=best` chooses the weights
    checkpoint: Path | None = None

    entities: Collection[str] = ()  # the types to parse, beside those that the data names

    def __post_init__(self) -> None:
        check_budget(self.false_reject)
        check_seed(self.seed)

    def origin(self, language: str | None = None) -> Origin:
        settings = self.recipe.model_dump(mode="json")
        return Origin(
            recipe=self.recipe_name,
            settings=settings,
            seed=self.seed,
            versions=versions(self.recipe),
            language=language,
        )


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise InscopeError(f"The seed must lie between 0 and {MAX_SEED}, not {seed}.")
