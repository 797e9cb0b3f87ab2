"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from inscope import data

Reader = Callable[..., data.Dataset]

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="The folder of a saved model.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

PANEL = "Reading data"


def _reader(
    text_column: Annotated[
        str | None, typer.Option(help="The column of texts.", rich_help_panel=PANEL)
    ] = None,
    intent_column: Annotated[
        str | None, typer.Option(help="The column of labels.", rich_help_panel=PANEL)
    ] = None,
) -> Reader:
    return functools.partial(data.read, text_column=text_column, intent_column=intent_column)


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading data. Its first parameter gets a Reader that follows them."""
    shared = inspect.signature(_reader).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def with_reader(**arguments: Any) -> None:
        command(_reader(**{name: arguments.pop(name) for name in shared}), **arguments)

    with_reader.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    with_reader.__annotations__ = {p.name: p.annotation for p in [*own, *shared.values()]}
    return with_reader
