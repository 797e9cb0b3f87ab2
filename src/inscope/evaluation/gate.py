"""Limits on an evaluation's figures, for CI."""

import math
from dataclasses import fields
from typing import Literal, NamedTuple

from inscope.errors import InscopeError, look_up
from inscope.evaluation.evaluation import Evaluation

NOT_FIGURES = ("unknown_labels", "per_intent", "per_entity")
RANGES: dict[str, tuple[float, float]] = {
    **{field.name: (0, 1) for field in fields(Evaluation) if field.name not in NOT_FIGURES},
    "mcc": (-1, 1),
    **dict.fromkeys(("mean_set_size", "in_scope_rows", "out_of_scope_rows"), (0, math.inf)),
}


class Limit(NamedTuple):
    kind: Literal["min", "max"]
    figure: str
    value: float

    @classmethod
    def parse(cls, kind: Literal["min", "max"], pair: str) -> "Limit":
        figure, _, number = map(str.strip, pair.partition("="))
        try:
            value = float(number)
        except ValueError:
            raise InscopeError(f"--{kind} takes FIGURE=VALUE, such as accuracy=0.9, not {pair!r}.") from None
        low, high = look_up(RANGES, figure, "figure")
        if not low <= value <= high:  # `--max false_reject=8` would never fail
            raise InscopeError(f"--{kind} {pair}: {figure} lies between {low} and {high}. For 90%, give 0.9.")
        return cls(kind, figure, value)

    def shortfall(self, evaluation: Evaluation) -> str | None:
        """Describe how the evaluation misses this limit, or return None. An unmeasurable figure misses it."""
        actual = getattr(evaluation, self.figure)
        if actual is None:
            return f"{self.figure} cannot be measured on this data"
        if self.kind == "min" and actual < self.value:
            return f"{self.figure} is {actual:g}, below the minimum of {self.value:g}"
        if self.kind == "max" and actual > self.value:
            return f"{self.figure} is {actual:g}, above the maximum of {self.value:g}"
        return None
