"""What inscope raises and warns with."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


class InscopeError(Exception):
    """Something the user can mend. The message says what is wrong, where, and what to do next."""


class InscopeWarning(UserWarning):
    """Something the user should know, which does not stop the work."""


def warn(message: str) -> None:
    warnings.warn(message, InscopeWarning, stacklevel=2)


def listing(names: Iterable[str], most: int = 5) -> str:
    """Quote the first few names for a message, and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def look_up(table: Mapping[str, T], name: str, kind: str) -> T:
    """Return `table[name]`, or fail with the choices."""
    if name not in table:
        raise InscopeError(f"Unknown {kind} {name!r}. Choose from: {', '.join(table)}.")
    return table[name]
