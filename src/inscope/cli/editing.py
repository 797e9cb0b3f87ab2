"""`inscope calibrate`, `add` and `remove`: the commands that change a saved model in place."""

from pathlib import Path
from typing import Annotated

import typer

import inscope
from inscope.api import editing
from inscope.cli.options import BUDGET_HELP, DataPaths, Json, ModelFolder, Reader, reads_data
from inscope.cli.output import print_json, printable
from inscope.cli.summary import calibrate_hint, print_summary
from inscope.errors import counted, listing

RETRAINING_IS_DUE = "Retraining is due: over a fifth of the intents or examples came after training."
COVERAGE_HELP = (
    'Ask "did you mean" so that this share of accepted genuine messages gets its intent. 0 never asks.'
)


@reads_data
def calibrate(
    read: Reader,
    model: ModelFolder,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="Labelled traffic. Without it, the stored scores.")
    ] = None,
    false_reject: Annotated[float | None, typer.Option(help=BUDGET_HELP, show_default="the model's")] = None,
    coverage: Annotated[float | None, typer.Option(help=COVERAGE_HELP, show_default="the model's")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the calibration before the last.")] = False,
    intent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Give only this intent --false-reject, --threshold or --reset."),
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="The score that the intent must reach.")] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="The intent shares the model's threshold again.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Move a model's threshold: to a new budget, onto labelled traffic, or both."""
    with editing(model) as classifier:
        classifier.calibrate(
            read(data) if data else None,
            false_reject=false_reject,
            coverage=coverage,
            undo=undo,
            intent=intent,
            threshold=threshold,
            reset=reset,
        )
    print_summary(classifier, Path(model), as_json)
    if not as_json and (covered := classifier.summary()["coverage"]):
        print(f'It asks "did you mean" where several intents are plausible, for {100 * covered:g}% coverage.')
    for name, own in {} if as_json else classifier.summary()["intent_thresholds"].items():
        budget = f", for a budget of {100 * own['false_reject']:g}%" if own["false_reject"] else ""
        print(printable(f"{name} has its own threshold of {own['threshold']:.3f}{budget}."))


@reads_data
def add(read: Reader, model: ModelFolder, data: DataPaths, as_json: Json = False) -> None:
    """Add examples, whole intents or out-of-scope examples to a model, without training."""
    with editing(model) as classifier:
        change = classifier.add(read(*data))
    _print_change(classifier, change, "Replaced", Path(model), as_json)


def remove(
    model: ModelFolder,
    intents: Annotated[
        list[str], typer.Argument(metavar="INTENT...", help="Intents or out-of-scope labels.")
    ],
    keep_out_of_scope: Annotated[
        bool,
        typer.Option(
            "--keep-out-of-scope", help="Keep the examples, so that messages like them are rejected."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Remove intents from a model, without training."""
    with editing(model) as classifier:
        change = classifier.remove(*intents, keep_out_of_scope=keep_out_of_scope)
    _print_change(classifier, change, "Removed", Path(model), as_json)


def _print_change(
    model: inscope.Classifier, change: inscope.Change, removed: str, folder: Path, as_json: bool
) -> None:
    summary = model.summary()
    if as_json:
        print_json({"model": str(folder), **summary, **change.to_dict()})
        return
    lines = [
        f"{verb} {counted(examples, 'example')}"
        + (f" and {counted(len(intents), 'intent')}: {listing(intents)}." if intents else ".")
        for verb, examples, intents in (
            ("Added", change.added_examples, change.added_intents),
            (removed, change.removed_examples, change.removed_intents),
        )
        if examples
    ] or ["The model has all of these examples already."]
    lines.append(
        f"Saved {folder}: {counted(summary['intents'], 'intent')}, {counted(summary['examples'], 'example')}, "
        f"{summary['out_of_scope_examples']:,} out of scope."
    )
    lines.append(f"The threshold stays at {model.threshold:.3f}.")
    if change.recalibrate:
        lines[-1] += " It was set before the model changed, so the budget may not hold:"
        lines.append(f"run {calibrate_hint(folder)} on labelled messages that the model does not hold.")
    elif change.added_examples:
        lines[-1] += (
            " Scores will have risen on the whole: fewer genuine messages are lost, and more others get in."
        )
    if change.retrain:
        lines.append(RETRAINING_IS_DUE)
    lines.append("Make the same change in your training data, or the next `inscope train` will undo it.")
    print(*map(printable, lines), sep="\n")
