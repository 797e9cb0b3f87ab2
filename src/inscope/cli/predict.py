"""`inscope predict`."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

import inscope
from inscope.cli.options import Json, Model
from inscope.cli.output import print_json, printable
from inscope.data import read_texts
from inscope.errors import InscopeError
from inscope.runtime.classifier import blocks

LONGEST_ECHO = 200


def predict(
    model: Model,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Messages.")] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="FILE", help="A table, or a text a line from a .txt file or - (stdin)."
        ),
    ] = None,
    text_column: Annotated[str | None, typer.Option(help="The table's column of texts.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many candidates and nearest examples.")] = 3,
    as_json: Json = False,
) -> None:
    """Name each message's intent, or reject it."""
    if not texts and file is None:
        raise InscopeError(
            "Nothing to classify. Give texts as arguments, or --input FILE (- for standard input)."
        )
    classifier = inscope.load(model)
    messages: Iterable[str] = chain(texts or (), read_texts(file, text_column=text_column) if file else ())
    typing = str(file) == "-" and sys.stdin.isatty()
    for block in ([message] for message in messages) if typing else blocks(messages):
        for prediction in classifier.predict_many(block, top=top):
            if as_json:
                print_json(prediction.to_dict())
            else:
                print(describe(prediction, classifier.threshold))
        sys.stdout.flush()


def describe(prediction: inscope.Prediction, threshold: float) -> str:
    decision = prediction.intent if prediction.in_scope else f"out of scope ({prediction.reason})"
    if prediction.did_you_mean:
        decision = f"did you mean {' or '.join(prediction.did_you_mean)}?"
    echo = prediction.text if len(prediction.text) <= LONGEST_ECHO else prediction.text[:LONGEST_ECHO] + "..."
    lines = [f"{echo} -> {decision}"]
    if prediction.candidates:
        candidates = ", ".join(f"{c.intent} {c.confidence:.0%}" for c in prediction.candidates)
        nearest = prediction.nearest[0]
        example = "an example" if nearest.text is None else f'"{nearest.text[:LONGEST_ECHO]}"'
        lines.append(f"    score {prediction.score:.3f} against {threshold:.3f}; candidates: {candidates}")
        lines.append(f"    nearest: {example} ({nearest.intent})")
    return "\n".join(map(printable, lines))
