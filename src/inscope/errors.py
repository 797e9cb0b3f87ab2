"""Inscope's exception and warning, and helpers that word their messages."""

import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The dependencies that requirements-serve.txt leaves out, by the name that imports them.
NOT_FOR_SERVING = {
    "huggingface_hub": "huggingface-hub",
    "jinja2": "jinja2",
    "onnx": "onnx",
    "openpyxl": "openpyxl",
    "py3langid": "py3langid",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


class InscopeError(Exception):
    """A mistake that the user can fix. The message says what is wrong, where, and what to do next."""


class ServiceError(InscopeError):
    """A server gave no usable reply. `status` is its HTTP status, or 0 if there was none or it made no sense."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class InscopeWarning(UserWarning):
    """Something the user should know, which does not stop the work."""


def warn(message: str) -> None:
    """Issue an InscopeWarning, attributed to the user's line that called into inscope."""
    modules = [
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe())
    ]
    outermost = max(level for level, name in enumerate(modules, start=1) if name.split(".")[0] == "inscope")
    warnings.warn(message, InscopeWarning, stacklevel=outermost + 1)


def quoted(value: object, limit: int = 80) -> str:
    """Return `repr(value)`, cut to `limit` characters with an ellipsis and its closing quote or bracket."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[: limit - 4]}...{text[-1]}"


def listing(names: Iterable[str], limit: int = 5) -> str:
    """Quote the first few names for a message, and count the rest."""
    shown = [quoted(name) for name in names]
    rest = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def missing_extra(purpose: str, package: str | None, extra: str | None = None) -> str:
    """Word the error for a missing dependency: one of an extra, or else one of the base install.

    The command names this Python, whose pip takes the extra from the installed inscope and so needs no checkout.
    """
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    requirement = f'"inscope[{extra}]"' if extra else "inscope"
    return f"{purpose} needs {package}, which is not installed. Run: {python} -m pip install {requirement}"


def explains_missing_packages(function: Callable[P, T]) -> Callable[P, T]:
    """Decorate an entry point, so that in an install made only for serving it says what to add."""

    @wraps(function)
    def explained(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except ModuleNotFoundError as error:
            if error.name not in NOT_FOR_SERVING:
                raise
            raise InscopeError(missing_extra("This", NOT_FOR_SERVING[error.name])) from None

    return explained


def look_up(table: Mapping[str, T], name: str, kind: str) -> T:
    """Return `table[name]`, or fail with the choices."""
    if name not in table:
        raise InscopeError(f"Unknown {kind} {name!r}. Choose from: {', '.join(table)}.")
    return table[name]
