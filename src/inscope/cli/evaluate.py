"""`inscope evaluate`."""

import os
import shlex
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import inscope
from inscope.cli.options import Json, Model, Reader, reads_data
from inscope.cli.output import note, print_json, printable
from inscope.data.readers.inputs import check_not_input
from inscope.errors import InscopeError, counted
from inscope.evaluation.evaluation import MEANINGS, evaluate_model
from inscope.evaluation.gate import Limit
from inscope.evaluation.report.diagnosis import diagnosis_of

DID_YOU_MEAN_FIGURES = ("coverage", "ask_rate", "mean_set_size")


def _limit_option(flag: str, side: str) -> Any:
    return typer.Option(
        flag, metavar="FIGURE=VALUE", help=f"Exit with 1 if it is {side} this. Repeat for more."
    )


@reads_data
def evaluate(
    read: Reader,
    model: Model,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Labelled messages that it was not trained on.")
    ],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a report to this .html file.")
    ] = None,
    minima: Annotated[list[str] | None, _limit_option("--min", "below")] = None,
    maxima: Annotated[list[str] | None, _limit_option("--max", "above")] = None,
    as_json: Json = False,
) -> None:
    """Measure a model on labelled messages."""
    limits = [Limit.parse("min", pair) for pair in minima or ()]
    limits += [Limit.parse("max", pair) for pair in maxima or ()]
    if html and html.suffix.lower() not in (".html", ".htm"):  # `--html test.csv` must not destroy the data
        raise InscopeError(f"The report's name must end in .html, and {html} does not.")
    if html:
        check_not_input(html, [data])
    classifier, dataset = inscope.load(model), read(data)
    evaluation, predictions = evaluate_model(classifier, dataset)

    if as_json:
        print_json(evaluation.to_dict())
    else:
        _print_figures(evaluation, asks=classifier.summary()["coverage"] > 0)
    if html:
        from inscope.evaluation.report import page

        diagnosis = diagnosis_of(dataset, predictions, classifier)
        command = partial(_calibrate_command, Path(model), data, read)
        page.write(page.render(evaluation, diagnosis, Path(model).absolute().name, data.name, command), html)
        note(f"Wrote {html}.")
    if shortfalls := [shortfall for limit in limits if (shortfall := limit.shortfall(evaluation))]:
        raise InscopeError(f"The model falls short: {'; '.join(shortfalls)}.")


def _print_figures(evaluation: inscope.Evaluation, asks: bool) -> None:
    print(
        f"{counted(evaluation.in_scope_rows, 'message')} in scope, {evaluation.out_of_scope_rows:,} out of scope"
    )
    hidden = [*(() if asks else DID_YOU_MEAN_FIGURES), *(() if evaluation.per_entity else ["entity_f1"])]
    for name, meaning in MEANINGS.items():
        if name not in hidden:
            print(f"{name:<17}{evaluation.shown(name):>7}  {meaning}")
    if evaluation.per_entity:
        print("\nprecision  recall      F1   spans  entity")
    for entity, scores in evaluation.per_entity.items():
        precision, recall, f1 = (
            "n/a" if x is None else f"{x:.1%}" for x in (scores.precision, scores.recall, scores.f1)
        )
        print(f"{precision:>9}{recall:>8}{f1:>8}{scores.support:>8,}  {printable(entity)}")


def _calibrate_command(model: Path, data: Path, read: Reader, false_reject: float) -> str:
    """Build the `inscope calibrate` command for the report, with this run's data options and POSIX quoting."""
    paths = [f".{os.sep}{path}" if str(path).startswith("-") else str(path) for path in (model, data)]
    options = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, given in getattr(read, "keywords", {}).items()
        for value in (given if isinstance(given, list) else [given])
        if value
    ]
    return shlex.join(["inscope", "calibrate", *paths, *options, "--false-reject", f"{false_reject:g}"])
