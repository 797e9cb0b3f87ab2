"""Lists the public surface as lines of text. Run it on a release to record what later ones must keep."""

import dataclasses
import inspect
import sys
from pathlib import Path

import typer.main

import inscope
import inscope.ray
import inscope.sklearn
from inscope.cli.commands import make_app
from inscope.server.app import create_app
from inscope.server.settings import Settings

RELEASED_MODEL = Path(__file__).parent / "fixtures" / "format-1"


def surface():
    lines = [*python_names(), *commands("inscope", typer.main.get_command(make_app())), *routes()]
    return sorted({*lines, *(f"summary {key}" for key in inscope.load(RELEASED_MODEL).summary())})


def python_names():
    for module in (inscope, inscope.sklearn, inscope.ray):
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))


def described(name, value):
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    if not inspect.isclass(value) or issubclass(value, Exception):
        return
    if value is not inscope.Classifier:  # `train` and `load` make those
        yield from parameters(name, value)
    if dataclasses.is_dataclass(value):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
    for member in vars(value):
        if not member.startswith("_") and not member.endswith("_request"):  # scikit-learn adds the latter
            yield from described(f"{name}.{member}", getattr(value, member))


def parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else position
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}({where}: {parameter.name}{default})"


def commands(name, command):
    yield name
    for position, parameter in enumerate(command.params):
        if parameter.param_type_name == "argument":
            yield f"{name} argument {position}: {parameter.name}"
        else:
            flags = [*parameter.opts, *parameter.secondary_opts]
            yield from (f"{name} {flag} = {parameter.default}" for flag in flags)
    for child, subcommand in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {child}", subcommand)


def routes():
    schema = create_app(Settings(model=RELEASED_MODEL, threads=1, log=None)).openapi()
    for path, methods in schema["paths"].items():
        yield from (f"{method.upper()} {path}" for method in methods)
    for body, shape in schema["components"]["schemas"].items():
        yield from (f"JSON {body}.{field}" for field in shape.get("properties", ()))


if __name__ == "__main__":
    sys.stdout.writelines(line + "\n" for line in surface())
