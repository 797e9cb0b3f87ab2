"""The table of commands, and how their errors and warnings are printed."""

import io
import sys
import warnings
from importlib.metadata import version
from typing import Annotated

import typer

from inscope.cli.audit import audit
from inscope.cli.bench import bench
from inscope.cli.check import check
from inscope.cli.compare import compare
from inscope.cli.convert import convert
from inscope.cli.discover import discover
from inscope.cli.drift import drift
from inscope.cli.editing import add, calibrate, remove
from inscope.cli.evaluate import evaluate
from inscope.cli.learn import learn
from inscope.cli.output import note
from inscope.cli.paraphrase import paraphrase
from inscope.cli.predict import predict
from inscope.cli.review import review
from inscope.cli.serve import serve
from inscope.cli.train import train
from inscope.errors import InscopeError, InscopeWarning

app = typer.Typer(
    help="Name what a user wants, or say that the message is out of scope.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(train)
app.command()(predict)
app.command()(evaluate)
app.command()(calibrate)
app.command()(audit)
app.command()(discover)
app.command()(review)
app.command()(learn)
app.command()(compare)
app.command()(drift)
app.command()(add)
app.command()(remove)
app.command()(check)
app.command()(convert)
app.command()(serve)
app.command()(paraphrase)
app.add_typer(bench, name="bench")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"inscope {version('inscope')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # escape what the terminal cannot encode
    warnings.simplefilter("always", InscopeWarning)
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    try:
        app()
    except (InscopeError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
