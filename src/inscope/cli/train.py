"""`inscope train` and `inscope calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import inscope
from inscope.cli.options import DataPaths, Json, Reader, reads_data
from inscope.cli.output import hush_other_processes, print_json, printable, progress_bar
from inscope.errors import InscopeError, counted, listing
from inscope.processes import is_main_process
from inscope.runtime.folder import check_destination

BUDGET_HELP = "The share of genuine messages that may be rejected."
SOURCES = {
    "hold-out": "held out of the training data",
    "valid": "of validation data",
    "traffic": "of labelled traffic",
    "stand-ins": "cut from the examples",
}

Paper = Annotated[bool, typer.Option("--paper", help="Use the encoder and schedule of the recipe's paper.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting of the recipe.")
]


@reads_data
def train(
    read: Reader,
    data: DataPaths,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The folder to save to.")],
    recipe: Annotated[str | None, typer.Option(help="The method: default, instant, lacl, ...")] = None,
    paper: Paper = False,
    encoder: Annotated[str | None, typer.Option(help="A Hugging Face name or a folder.")] = None,
    false_reject: Annotated[float, typer.Option(help=BUDGET_HELP)] = 0.05,
    valid: Annotated[Path | None, typer.Option(help="Labelled messages to set the threshold on.")] = None,
    seed: Annotated[int, typer.Option(help="The same data and seed give the same model.")] = 0,
    settings: Settings = None,
    texts: Annotated[bool, typer.Option(help="Keep the examples' texts in the model.")] = True,
    as_json: Json = False,
) -> None:
    """Train a model on labelled messages, and save it."""
    hush_other_processes()
    check_destination(output)  # now, not after minutes of training
    dataset, validation = read(*data), read(valid) if valid else None
    with progress_bar() as progress:
        model = inscope.train(
            dataset,
            recipe=recipe,
            paper=paper,
            encoder=encoder,
            false_reject=false_reject,
            valid=validation,
            seed=seed,
            settings=parse_settings(settings),
            progress=progress,
        )
    if is_main_process():
        model.save(output, texts=texts)
        print_summary(model, output, as_json)


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    """A value is JSON where it reads as JSON, and text otherwise."""
    settings = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InscopeError(f"--set takes KEY=VALUE, such as epochs=5, not {pair!r}.")
        try:
            settings[key] = json.loads(value)
        except ValueError:
            settings[key] = value
    return settings


def print_summary(model: inscope.Classifier, folder: Path, as_json: bool) -> None:
    summary = model.summary()
    if as_json:
        print_json({"model": str(folder), **summary})
        return
    lines = [
        f"Saved {folder}: {counted(summary['intents'], 'intent')}, {counted(summary['examples'], 'example')}, "
        f"recipe {summary['recipe']} on {summary['encoder']}."
    ]
    if outside := summary["out_of_scope_examples"]:
        lines.append(
            f"Out of scope: {counted(outside, 'example')} labelled {listing(summary['out_of_scope_labels'])}."
        )
    lines.append(
        f"Threshold {summary['threshold']:.3f}, for a false-rejection budget of {100 * summary['false_reject']:g}%, "
        f"from {counted(summary['calibration_rows'], 'row')} {SOURCES[summary['calibrated_on']]}."
    )
    if summary["calibrated_on"] != "traffic":
        lines.append("That suits messages like those. Customers write differently: once you have some of")
        lines.append(f"theirs labelled, run `inscope calibrate {folder} FILE`.")
    print(*map(printable, lines), sep="\n")
