"""The table of commands, and how their errors and warnings are printed."""

import io
import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from inscope.cli.output import note
from inscope.errors import InscopeError, InscopeWarning

# Each command, in the order of the help, and its module in this package.
COMMANDS = {
    "train": "train",
    "predict": "predict",
    "evaluate": "evaluate",
    "calibrate": "editing",
    "audit": "audit",
    "discover": "discover",
    "review": "review",
    "learn": "learn",
    "compare": "compare",
    "drift": "drift",
    "add": "editing",
    "remove": "editing",
    "check": "check",
    "convert": "convert",
    "serve": "serve",
    "paraphrase": "paraphrase",
    "bench": "bench",
}


def make_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Name what a user wants, or say that the message is out of scope.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in names:
        command = getattr(import_module(f"inscope.cli.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"inscope {version('inscope')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def run(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # escape what the terminal cannot encode
    warnings.simplefilter("always", InscopeWarning)
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    try:
        app()
    except (InscopeError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
