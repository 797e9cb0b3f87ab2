"""The commands that make a model or change one in place: `train`, `calibrate`, `add` and `remove`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import inscope
from inscope._utils import is_main_process, real_path
from inscope.api import editing
from inscope.cli.options import (
    BUDGET_HELP,
    Budget,
    DataPaths,
    Encoder,
    Json,
    MaxError,
    ModelFolder,
    Paper,
    Reader,
    Settings,
    parse_settings,
    reads_data,
)
from inscope.cli.output import print_json, printable, progress_bar, silence_worker_warnings
from inscope.data.words import message_key
from inscope.errors import InscopeError, counted, listing, warn
from inscope.model.index import UNKNOWN_KEY
from inscope.model.state import ModelState
from inscope.model.threshold_edits import with_thresholds_of
from inscope.scoring.calibration import DEFAULT_BUDGET
from inscope.storage.folder import MANIFEST, check_destination, locked

RETRAINING_IS_DUE = "Retraining is due: over a fifth of the intents or examples came after training."
COVERAGE_HELP = (
    'Ask "did you mean" so that this share of accepted genuine messages gets its intent. 0 never asks.'
)


SOURCES = {
    "hold-out": "held out of the training data",
    "valid": "of validation data",
    "traffic": "of labelled traffic",
    "cross-fit": "of the training data, cross-fitted",
    "truncated": "cut from the examples",
    "descriptions": "of labelled messages, so it is a guess that suits descriptions",
}


@reads_data
def train(
    read: Reader,
    data: DataPaths,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The folder to save to.")],
    recipe: Annotated[
        str | None, typer.Option(help="The method: default, fast, static, instant, ...")
    ] = None,
    paper: Paper = False,
    encoder: Encoder = None,
    false_reject: Budget = DEFAULT_BUDGET,
    max_error: MaxError = None,
    valid: Annotated[Path | None, typer.Option(help="Labelled messages to set the threshold on.")] = None,
    seed: Annotated[int, typer.Option(help="The same data and seed give the same model.")] = 0,
    settings: Settings = None,
    entity: Annotated[
        list[str] | None,
        typer.Option(help="Also find number, amount-of-money, date, time or email. Repeatable."),
    ] = None,
    texts: Annotated[bool, typer.Option(help="Keep the examples' texts in the model.")] = True,
    as_json: Json = False,
) -> None:
    """Train a model on labelled messages, and save it."""
    silence_worker_warnings()
    check_destination(output)  # check this first, since training can take minutes
    destination = real_path(output)  # a symlink may be repointed to another model during training
    dataset, validation = read(*data), read(valid) if valid else None
    with progress_bar() as progress:
        model = inscope.train(
            dataset,
            recipe=recipe,
            paper=paper,
            encoder=encoder,
            false_reject=false_reject,
            max_error=max_error,
            valid=validation,
            seed=seed,
            settings=parse_settings(settings),
            entities=entity or (),
            progress=progress,
        )
    if is_main_process():
        _print_summary(_save_retrained(model, dataset, destination, texts), output, as_json)


def _save_retrained(
    model: inscope.Classifier, dataset: inscope.Dataset, path: Path, texts: bool
) -> inscope.Classifier:
    """Save a newly trained model over its predecessor, if any, with that one's thresholds for single intents."""
    check_destination(path)
    with locked(path) as folder:  # so that no threshold is set between the load and the save
        try:
            old = inscope.load(folder) if (folder / MANIFEST).exists() else None
        except InscopeError as error:
            old = None
            warn(
                f"Any thresholds of the old model's single intents are lost, since it does not open. {error}"
            )
        if old:
            _warn_of_dropped_examples(old.state, model.state, dataset)
            model = inscope.Classifier(with_thresholds_of(old.state, model.state))
            if (before := old.summary())["max_error"] and not model.summary()["max_error"]:
                warn(
                    "The old model had an error budget, and the new one has none. To have it again, run "
                    f"{_calibrate_hint(path, before['max_error'])}."
                )
            elif before["calibrated_on"] == "traffic" or before["coverage"]:
                warn(
                    "Training replaces the old model's calibration on traffic, and its coverage. To have them "
                    f"again, run {_calibrate_hint(path)}."
                )
        model.save(folder, texts=texts)
    return model


def _warn_of_dropped_examples(old: ModelState, new: ModelState, dataset: inscope.Dataset) -> None:
    """Training cannot keep what `add` and `learn` gave the old model, whose vectors are another encoder's."""
    kept = {_claim(message_key(example.text), example) for example in dataset}
    kept |= {_claim(row.key, row.example) for row in new.index.rows()}
    # The origin does not count added out-of-scope examples, so any of those may be one.
    was_edited = bool(old.origin.added_examples or old.origin.learned)
    dropped = [
        row.example.intent
        for row in old.index.rows()
        if (was_edited or row.example.out_of_scope)
        and row.key != UNKNOWN_KEY
        and _claim(row.key, row.example) not in kept
    ]
    if dropped:
        warn(
            f"The new model lacks {counted(len(dropped), 'example')} of the old one, labelled "
            f"{listing(sorted(set(dropped)))}. To keep what `add` or `learn` gave it, train again with those "
            "files after your training data."
        )


def _claim(key: int, example: inscope.Example) -> tuple[int, str | None]:
    return key, None if example.out_of_scope else example.intent


@reads_data
def calibrate(
    read: Reader,
    model: ModelFolder,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="Labelled traffic. Without it, the stored scores.")
    ] = None,
    false_reject: Annotated[float | None, typer.Option(help=BUDGET_HELP, show_default="the model's")] = None,
    max_error: MaxError = None,
    no_max_error: Annotated[bool, typer.Option("--no-max-error", help="Drop the error budget.")] = False,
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
    if no_max_error and max_error is not None:
        raise InscopeError("Give one of --max-error and --no-max-error.")
    with editing(model) as classifier:
        classifier.calibrate(
            read(data) if data else None,
            false_reject=false_reject,
            max_error=False if no_max_error else max_error,
            coverage=coverage,
            undo=undo,
            intent=intent,
            threshold=threshold,
            reset=reset,
        )
    _print_summary(classifier, Path(model), as_json)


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
        lines.append(f"run {_calibrate_hint(folder)} on labelled messages that the model does not hold.")
    elif change.added_examples:
        lines[-1] += (
            " Scores will have risen on the whole: fewer genuine messages are lost, and more others get in."
        )
    if change.retrain:
        lines.append(RETRAINING_IS_DUE)
    lines.append("Make the same change in your training data, or the next `inscope train` will undo it.")
    print(*map(printable, lines), sep="\n")


def _calibrate_hint(folder: Path, max_error: float | None = None) -> str:
    option = f" --max-error {max_error:g}" if max_error else ""
    return f"`inscope calibrate {shlex.quote(str(folder))} FILE{option}`"


def error_budget_lines(summary: Mapping[str, Any]) -> list[str]:
    """What the error budget promises, and the rows that it rests on. Nothing for a model without one."""
    if not (test := summary["error_budget"]):
        return []
    budget = f"Error budget {100 * summary['max_error']:g}%"
    if not test["answers"]:
        return [f"{budget}: the model answers nothing yet. Give `inscope learn` labelled traffic."]
    return [
        f"{budget}, tested on {counted(test['rows'], 'row')} {SOURCES[test['tested_on']]}: "
        f"{test['answers'] / test['rows']:.1%} get an answer, "
        f"and {test['errors'] / test['answers']:.1%} of those are wrong.",
        "It holds with 90% confidence on messages like those, and outranks the false-rejection budget."
        if test["holds"]
        else "The model has changed since, so it may not hold.",
    ]


def _print_summary(model: inscope.Classifier, folder: Path, as_json: bool) -> None:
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
    lines += error_budget_lines(summary)
    if summary["calibrated_on"] != "traffic":
        claim = (
            "That suits messages like those"
            if summary["false_reject_bound"]
            else "That is an estimate, not a bound"
        )
        opening = "" if summary["max_error"] else f"{claim}. "
        lines.append(f"{opening}Customers write differently: once you have some of")
        lines.append(f"theirs labelled, run {_calibrate_hint(folder)}.")
    if covered := summary["coverage"]:
        lines.append(
            f'It asks "did you mean" where several intents are plausible, for {100 * covered:g}% coverage.'
        )
    for name, own in summary["intent_thresholds"].items():
        budget = f", for a budget of {100 * own['false_reject']:g}%" if own["false_reject"] else ""
        budget += ", a guess, since it has no examples" if own.get("guessed") else ""
        lines.append(f"{name} has its own threshold of {own['threshold']:.3f}{budget}.")
    print(*map(printable, lines), sep="\n")
