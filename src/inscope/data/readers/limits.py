"""How much input is too much. Every limit is far above real use."""

from inscope.errors import InscopeError

MOST_BYTES = 500_000_000  # of a file, and of what an archive, a workbook or a Parquet file unpacks to
MOST_FILES = 100_000  # in a folder or an archive
MOST_LEVELS = 100  # of nesting in JSON and YAML
MOST_ALIASED = 10_000_000  # characters and values that YAML aliases repeat
MOST_ROWS = 20_000_000  # of a Parquet file, where a few bytes can stand for any number


def refuse_past(limit: int, amount: int, unit: str, where: str) -> None:
    if amount > limit:
        raise InscopeError(
            f"{where}: over the limit of {limit:,} {unit}. If this is real data, save it as smaller, "
            "plainer files."
        )
