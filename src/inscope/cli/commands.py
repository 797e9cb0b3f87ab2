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
from inscope.errors import InscopeError, InscopeWarning, explains_missing_packages

# The help's groups. Each lists its commands, with their modules in this package.
GROUPS = {
    "Build": {
        "train": "build",
        "calibrate": "build",
        "add": "build",
        "remove": "build",
        "check": "data",
        "convert": "data",
    },
    "Run": {"predict": "predict", "serve": "serve"},
    "Measure": {"evaluate": "measure", "audit": "measure", "compare": "measure", "drift": "measure"},
    "Improve": {"review": "improve", "learn": "improve", "discover": "improve", "generate": "improve"},
    "Research": {"bench": "research", "paraphrase": "research"},
}
COMMANDS = {name: group for group, commands in GROUPS.items() for name in commands}


def make_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Name what a user wants, or say that the message is out of scope.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in names:
        group = COMMANDS[name]
        command = getattr(import_module(f"inscope.cli.{GROUPS[group][name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=group)
        else:
            app.command(rich_help_panel=group)(command)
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
        explains_missing_packages(app)()
    except InscopeError as error:
        note(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        place = f"Cannot use {error.filename}: " if error.filename else ""
        note(f"error: {place}{error.strerror or error}.")
        sys.exit(1)
