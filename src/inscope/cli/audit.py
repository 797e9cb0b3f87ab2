"""`inscope audit`."""

from typing import Annotated

import typer

import inscope
from inscope.cli.options import Budget, DataPaths, Encoder, Json, Reader, Settings, parse_settings, reads_data
from inscope.cli.output import print_json, printable, progress_bar
from inscope.data.findings import place
from inscope.errors import counted, quoted
from inscope.scoring.calibration import DEFAULT_BUDGET

MAX_SHOWN = 10


@reads_data
def audit(
    read: Reader,
    data: DataPaths,
    recipe: Annotated[str, typer.Option(help="Any other than instant trains eight times.")] = "instant",
    encoder: Encoder = None,
    false_reject: Budget = DEFAULT_BUDGET,
    seed: Annotated[int, typer.Option(help="The same data and seed give the same folds.")] = 0,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Estimate how a model would do, with no test file, and find doubtful labels."""
    dataset = read(*data)
    with progress_bar() as progress:
        result = inscope.audit(
            dataset,
            recipe=recipe,
            encoder=encoder,
            false_reject=false_reject,
            seed=seed,
            settings=parse_settings(settings),
            progress=progress,
        )
    if as_json:
        print_json(result.to_dict())
        return
    print(f"Estimates for recipe {recipe}, on messages that resemble the examples:")
    print(f"{result.accuracy:>7.1%}  of genuine messages have the right intent as best candidate")
    if result.oos_recall is not None:
        print(f"{1 - result.oos_recall:>7.1%}  of near out-of-scope messages get in", end=", ")
        print(f"where {result.false_reject:.1%} of genuine ones are lost (AUROC {result.auroc:.1%})")
    _print_list(
        f"{counted(len(result.mislabelled), 'example')} may be mislabelled",
        [
            f"{place(row.file, row.line)}: {quoted(row.text)} is {row.intent}, but reads like {row.suggested}"
            for row in result.mislabelled
        ],
    )
    _print_list(
        f"Overlap in {counted(len(result.overlaps), 'pair')} of intents",
        [
            f"{' and '.join(pair.intents)}: {pair.confused:,} of {pair.examples:,} examples are taken for the other"
            for pair in result.overlaps
        ],
    )


def _print_list(heading: str, lines: list[str]) -> None:
    print(f"\n{heading}{':' if lines else '.'}")
    for line in lines[:MAX_SHOWN]:
        print(f"  {printable(line)}")
    if len(lines) > MAX_SHOWN:
        print(f"  and {len(lines) - MAX_SHOWN:,} more; --json lists them all.")
