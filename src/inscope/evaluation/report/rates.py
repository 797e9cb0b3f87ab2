"""A share that keeps its counts, and so knows how far it can be trusted."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z = 1.96  # 95%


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
        """Wilson's, which stays sensible for few rows and at 0% and 100%."""
        if not self.total:
            return 0, 1
        centre = self.hits + Z**2 / 2
        reach = Z * math.sqrt(self.hits * (self.total - self.hits) / self.total + Z**2 / 4)
        return max(0, centre - reach) / (self.total + Z**2), min(1, (centre + reach) / (self.total + Z**2))
