"""Writing predictions to a table file, a block at a time."""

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
from inscope.model.tables.joining import FieldNames, PredictedBlock, json_rows, output_name, records

SIGNED_NUMBER = re.compile(r"[+-]\d*[.,]?\d+([eE][+-]?\d+)?")  # starts like a formula but needs no escape
BLOCKS_PER_ROW_GROUP = 16


def write(answers: Iterable[PredictedBlock], path: Path) -> None:
    """Write in the format that the extension names. A failure leaves any earlier file whole."""
    writer = look_up(WRITERS, path.suffix.lower(), "output extension")
    with replacing(path) as draft:
        writer(answers, draft)


def _write_json_lines(answers: Iterable[PredictedBlock], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        names = FieldNames()
        for block in answers:
            file.writelines(json.dumps(record) + "\n" for record in records(block, names))


def _write_delimited(answers: Iterable[PredictedBlock], path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        # Quote every cell, or a spreadsheet that splits on semicolons could find a formula inside a text.
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for number, (columns, block) in enumerate(_with_text_columns(answers)):
            if number == 0:
                writer.writerow(
                    map(_escape_cell, [*map(output_name, columns), *FieldNames().beside(columns)])
                )
            for *others, prediction in zip(*columns.values(), block.predictions, strict=True):
                writer.writerow(map(_escape_cell, [*others, *map(_cell, prediction.to_dict().values())]))


def _write_parquet(answers: Iterable[PredictedBlock], path: Path) -> None:
    if not find_spec("pyarrow"):
        raise InscopeError(missing_extra("Writing Parquet", "pyarrow", "parquet"))
    import pyarrow.parquet

    from inscope.model.tables.arrow import text_table, to_arrow

    with path.open("wb") as file:
        answers = iter(answers)
        first = next(answers, PredictedBlock([], []))
        answers = chain([first], answers)
        if isinstance(first.others, list):
            answers = (
                each._replace(others=text_table(columns)) for columns, each in _with_text_columns(answers)
            )
        tables = map(to_arrow, answers)
        group = [next(tables)]
        with pyarrow.parquet.ParquetWriter(file, group[0].schema) as writer:
            while group:
                writer.write_table(pyarrow.concat_tables(group))
                group = list(islice(tables, BLOCKS_PER_ROW_GROUP))


def _with_text_columns(
    answers: Iterable[PredictedBlock],
) -> Iterator[tuple[dict[str, list[str | None]], PredictedBlock]]:
    """Yield each block with its input columns as text. The first block determines the columns."""
    names: dict[str, None] | None = None
    for block in answers:
        rows = json_rows(block.others)
        found = dict.fromkeys(name for row in rows for name in row)
        names = found if names is None else names
        if late := [name for name in found if name not in names]:
            raise InscopeError(
                f"The field {listing(late)} first appears far into the input, after the columns were "
                "written. Write a .jsonl file, whose rows may differ."
            )
        yield {name: [_cell(row.get(name)) for row in rows] for name in names}, block
    if names is None:
        yield {}, PredictedBlock([], [])


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _escape_cell(cell: str | None) -> str:
    return cell if cell and SIGNED_NUMBER.fullmatch(cell) else escape_formula(cell or "")


WRITERS: dict[str, Callable[[Iterable[PredictedBlock], Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
