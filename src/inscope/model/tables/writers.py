"""Answered blocks → a file, a block at a time."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any

from inscope._utils import replacing
from inscope.data.formulas import escape_formula
from inscope.errors import InscopeError, listing, look_up, missing_extra
from inscope.model.tables.joining import OURS, Answered, kept_name, plain, records

SIGNED_NUMBER = re.compile(r"[+-]\d*[.,]?\d+([eE][+-]?\d+)?")  # starts as a formula does, and is harmless
BLOCKS_IN_A_ROW_GROUP = 16


def write(answers: Iterable[Answered], path: Path) -> None:
    """Write in the format that the extension names. A failure leaves any earlier file whole."""
    writer = look_up(WRITERS, path.suffix.lower(), "output extension")
    with replacing(path) as draft:
        writer(answers, draft)


def _write_json_lines(answers: Iterable[Answered], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for answered in answers:
            file.writelines(json.dumps(record) + "\n" for record in records(answered))


def _write_delimited(answers: Iterable[Answered], path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        # Quoted, so that a spreadsheet which splits on semicolons finds no formula in mid-text.
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for number, (columns, answered) in enumerate(_in_columns(answers)):
            if number == 0:
                writer.writerow(map(_inert, [*map(kept_name, columns), *OURS]))
            for *others, prediction in zip(*columns.values(), answered.predictions, strict=True):
                writer.writerow(map(_inert, [*others, *map(_cell, prediction.to_dict().values())]))


def _write_parquet(answers: Iterable[Answered], path: Path) -> None:
    if not find_spec("pyarrow"):
        raise InscopeError(missing_extra("Writing Parquet", "pyarrow", "parquet"))
    import pyarrow.parquet

    from inscope.model.tables.arrow import joined, text_table

    with path.open("wb") as file:
        answers = iter(answers)
        first = next(answers, Answered([], []))
        answers = chain([first], answers)
        if isinstance(first.others, list):
            answers = (each._replace(others=text_table(columns)) for columns, each in _in_columns(answers))
        tables = map(joined, answers)
        group = [next(tables)]
        with pyarrow.parquet.ParquetWriter(file, group[0].schema) as writer:
            while group:
                writer.write_table(pyarrow.concat_tables(group))
                group = list(islice(tables, BLOCKS_IN_A_ROW_GROUP))


def _in_columns(answers: Iterable[Answered]) -> Iterator[tuple[dict[str, list[str | None]], Answered]]:
    """Each block, with the user's columns as text. The first block settles which columns there are."""
    names: dict[str, None] | None = None
    for answered in answers:
        rows = plain(answered.others)
        found = dict.fromkeys(name for row in rows for name in row)
        names = found if names is None else names
        if late := [name for name in found if name not in names]:
            raise InscopeError(
                f"The field {listing(late)} first appears far into the input, after the columns were "
                "written. Write a .jsonl file, whose rows may differ."
            )
        yield {name: [_cell(row.get(name)) for row in rows] for name in names}, answered
    if names is None:
        yield {}, Answered([], [])


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _inert(cell: str | None) -> str:
    return cell if cell and SIGNED_NUMBER.fullmatch(cell) else escape_formula(cell or "")


WRITERS: dict[str, Callable[[Iterable[Answered], Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
