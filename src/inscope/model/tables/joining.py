"""Joining the input's columns and the prediction's fields into one record, without name collisions."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from inscope.model.prediction import Prediction

PREDICTION_FIELDS = [field.name for field in fields(Prediction)]
# An input column of one of these names keeps it, and the prediction's field is renamed instead.
YIELDING_FIELDS = ("requests", "entities")
FIXED_FIELDS = [name for name in PREDICTION_FIELDS if name not in YIELDING_FIELDS]
# A name that already has the prefix gets another, so that a renamed column cannot collide with it.
RESERVED_NAME = re.compile(f"(input_)*({'|'.join(FIXED_FIELDS)})", re.IGNORECASE)


class PredictedBlock(NamedTuple):
    others: Any  # the input's other columns: a dict per row, or one Arrow table
    predictions: list[Prediction]


def output_name(name: str) -> str:
    return f"input_{name}" if RESERVED_NAME.fullmatch(name) else name


class FieldNames:
    """The names of the prediction's fields in one output. Once a field has yielded its name, it stays renamed."""

    def __init__(self) -> None:
        self._names = list(PREDICTION_FIELDS)

    def beside(self, columns: Iterable[str]) -> list[str]:
        taken = {column.lower() for column in columns}
        for place, field in enumerate(PREDICTION_FIELDS):
            while field in YIELDING_FIELDS and self._names[place] in taken:
                self._names[place] = f"predicted_{self._names[place]}"
        return list(self._names)


def records(block: PredictedBlock, names: FieldNames) -> Iterator[dict[str, Any]]:
    """Yield a JSON-ready dict for each message."""
    rows = json_rows(block.others)
    keys = names.beside(set().union(*rows))
    for others, prediction in zip(rows, block.predictions, strict=True):
        answer = dict(zip(keys, prediction.to_dict().values(), strict=True))
        yield {output_name(name): value for name, value in others.items()} | answer


def json_rows(others: Any) -> list[dict[str, Any]]:
    """Convert the input's columns to a dict per row, holding JSON values only."""
    rows = others if isinstance(others, list) else _arrow_rows(others)
    text = json.dumps(rows, default=_json_default)
    return json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)


def _arrow_rows(table: Any) -> list[dict[str, Any]]:
    for number, field in enumerate(table.schema):
        if str(field.type).startswith("time"):  # Python's own times have no nanoseconds
            table = table.set_column(number, field.name, table.column(number).cast("string"))
    return table.to_pylist() if table.num_columns else [{}] * table.num_rows


def _json_default(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
