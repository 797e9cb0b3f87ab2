"""A run's description, and the JSON file of what it measured."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from inscope._utils import digest, replacing
from inscope.errors import InscopeError

Metrics = dict[str, float | None]


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)

    scenario: str  # a name, or the path of a user's file
    recipe: str
    seed: int = 0
    paper: bool = False
    overrides: dict[str, Any] = {}
    known: float | None = None  # the share of a user's intents that is trained on

    def path(self, folder: Path) -> Path:
        """The run's result file. Its name depends only on the run, so grids share results."""
        key = digest(json.dumps(self.model_dump(), sort_keys=True).encode(), 8)
        return folder / f"{Path(self.scenario).name}.{self.recipe}.seed{self.seed}.{key}.json"


class Histogram(BaseModel):
    edges: list[float]
    counts: dict[str, list[int]]  # of right, wrong and out-of-scope rows


class Result(BaseModel):
    run: Run
    settings: dict[str, Any]
    data_checksum: str
    versions: dict[str, str]
    hardware: str
    warnings: list[str]
    accuracy: float | None  # under the recipe's own scorer, as is the histogram
    scorers: dict[str, Metrics]
    auroc_by_layer: list[float | None]  # of each encoder layer's nearest-neighbour cosine
    histogram: Histogram
    median_ms: float | None = None  # the encoder's latency for a single text
    entities: Metrics = {}  # where the test rows have spans

    @staticmethod
    def read(path: Path) -> "Result":
        try:
            return Result.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InscopeError(f"{path} is not the result of a run: {error.errors()[0]['msg']}.") from error

    def write(self, path: Path) -> None:
        with replacing(path) as partial:
            partial.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
