"""Size limits on input files. Every limit is far above real use."""

from typing import NamedTuple

from inscope.errors import InscopeError


class Limit(NamedTuple):
    maximum: int
    unit: str

    def enforce(self, amount: int, where: str) -> None:
        if amount > self.maximum:
            raise self.exceeded(where)

    def exceeded(self, where: str) -> InscopeError:
        return InscopeError(
            f"{where}: over the limit of {self.maximum:,} {self.unit}. If this is real data, save it as "
            "smaller, plainer files."
        )


BYTES = Limit(500_000_000, "bytes")
UNPACKED = Limit(500_000_000, "bytes unpacked")
COMPRESSION_RATIO = Limit(200, "bytes unpacked for each byte stored")
FILES = Limit(100_000, "files")
ROWS = Limit(5_000_000, "rows")
CELLS = Limit(20_000_000, "cells")
NESTING = Limit(100, "levels of nesting")
ALIASES = Limit(10_000_000, "characters repeated by YAML aliases")
