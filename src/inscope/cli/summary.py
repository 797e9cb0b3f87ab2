"""What `train` and `calibrate` say of the model that they saved."""

import shlex
from pathlib import Path

import inscope
from inscope.cli.output import print_json, printable
from inscope.errors import counted, listing

SOURCES = {
    "hold-out": "held out of the training data",
    "valid": "of validation data",
    "traffic": "of labelled traffic",
    "cross-fit": "of the training data, cross-fitted",
    "stand-ins": "cut from the examples",
}


def calibrate_hint(folder: Path) -> str:
    return f"`inscope calibrate {shlex.quote(str(folder))} FILE`"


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
        claim = (
            "That suits messages like those"
            if summary["false_reject_bound"]
            else "That is an estimate, not a bound"
        )
        lines.append(f"{claim}. Customers write differently: once you have some of")
        lines.append(f"theirs labelled, run {calibrate_hint(folder)}.")
    print(*map(printable, lines), sep="\n")
