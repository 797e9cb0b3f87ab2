"""`inscope evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import inscope
from inscope.cli.options import Json, Model, Reader, reads_data
from inscope.cli.output import print_json
from inscope.errors import counted

MEANINGS = {
    "accuracy": "in-scope messages whose best candidate is right",
    "auroc": "chance that an in-scope message outscores an out-of-scope one",
    "fpr95": "out-of-scope messages let in where 95% of in-scope ones are",
    "eer": "the error rate where both kinds are equal",
    "detection_error": "the lowest mean of both error rates",
    "aupr_in": "average precision of accepting",
    "aupr_out": "average precision of rejecting",
    "false_reject": "at the threshold: in-scope messages rejected",
    "oos_recall": "at the threshold: out-of-scope messages rejected",
    "open_accuracy": "at the threshold: all messages answered rightly",
    "macro_f1": "at the threshold: mean F1 of the intents and out of scope",
    "mcc": "at the threshold: Matthews correlation over the same classes",
}


@reads_data
def evaluate(
    read: Reader,
    model: Model,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Labelled messages that it was not trained on.")
    ],
    as_json: Json = False,
) -> None:
    """Measure a model on labelled messages."""
    evaluation = inscope.evaluate(inscope.load(model), read(data))
    if as_json:
        print_json(evaluation.to_dict())
        return
    print(
        f"{counted(evaluation.in_scope_rows, 'message')} in scope, {evaluation.out_of_scope_rows:,} out of scope"
    )
    for name, meaning in MEANINGS.items():
        value = getattr(evaluation, name)
        print(f"{name:<16}{'n/a' if value is None else format(value, '.1%'):>7}  {meaning}")
