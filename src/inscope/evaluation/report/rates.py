"""A proportion with its counts and its confidence interval."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z = 1.96  # the normal quantile for a 95% interval


class Rate(NamedTuple):
    hits: int
    total: int

    @classmethod
    def of(cls, outcomes: ArrayLike) -> "Rate":
        return cls(int(np.sum(outcomes)), int(np.size(outcomes)))

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """The Wilson score interval, which stays valid for few rows and at 0% and 100%."""
        centre = self.hits + Z**2 / 2
        half_width = Z * math.sqrt(self.hits * (self.total - self.hits) / self.total + Z**2 / 4)
        return max(0, centre - half_width) / (self.total + Z**2), min(
            1, (centre + half_width) / (self.total + Z**2)
        )
