"""A grid file: scenarios × rows × seeds, and the table that they fill."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from inscope.errors import InscopeError, look_up
from inscope.research.bench.results import Run
from inscope.research.bench.scenarios import SCENARIOS
from inscope.research.recipes import resolve
from inscope.scoring.scorers import SCORERS


class Row(BaseModel):
    model_config = ConfigDict(extra="forbid")

    recipe: str
    name: str | None = None
    set: dict[str, Any] = {}
    seeds: list[int] | None = None
    # scenario → "accuracy" → a percentage, or → a scorer → percentages in the order of the grid's metrics
    published: dict[str, dict[str, float | list[float]]] = {}


class Grid(BaseModel):
    model_config = ConfigDict(extra="forbid")

    scenarios: list[str] = Field(min_length=1)
    rows: list[Row] = Field(min_length=1)
    seeds: list[int] = [0]
    set: dict[str, Any] = {}
    scorers: list[str] = ["cosine"]
    metrics: list[str] = ["auroc", "fpr95"]

    @staticmethod
    def read(path: Path) -> "Grid":
        try:
            grid = Grid.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            fault = error.errors()[0]
            raise InscopeError(f"{path}, at {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from error
        except ValueError as error:
            raise InscopeError(f"{path} is not TOML in UTF-8: {error}.") from error
        # Validate every name now, so that a mistake in the last row does not surface hours into the run.
        for scenario in grid.scenarios:
            look_up(SCENARIOS, scenario, "scenario")
        for scorer in grid.scorers:
            look_up(SCORERS, scorer, "scorer")
        for row in grid.rows:
            resolve(row.recipe, False, grid.set | row.set)
        return grid

    def cells(self, paper: bool, overrides: dict[str, Any]) -> Iterator[tuple[str, Row, list[Run]]]:
        """Each scenario and row, with its run for each seed."""
        for scenario in self.scenarios:
            for row in self.rows:
                run = Run(
                    scenario=scenario,
                    recipe=row.recipe,
                    paper=paper,
                    overrides=self.set | row.set | overrides,
                )
                yield (
                    scenario,
                    row,
                    [run.model_copy(update={"seed": seed}) for seed in row.seeds or self.seeds],
                )
