"""What a reader does with a row that it cannot parse."""

from collections.abc import Callable
from dataclasses import dataclass

from inscope.data.readers.rows import Options
from inscope.errors import InscopeError

BadRowHandler = Callable[[InscopeError], None]
"""Gets the error for a row that cannot be parsed. If it returns, the row is skipped."""


@dataclass(frozen=True, kw_only=True)
class SkippingOptions(Options):
    """Options for a read that can go on after a bad row."""

    on_bad_row: BadRowHandler


def bad_row(error: InscopeError, options: Options) -> None:
    """Pass the error to the options' handler, or raise it if there is none."""
    if not isinstance(options, SkippingOptions):
        raise error from None
    options.on_bad_row(error)
