"""The user's columns and ours in one record, with neither overwriting the other."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from inscope.model.prediction import Prediction

OURS = [field.name for field in fields(Prediction)]
# Names that already have the prefix get another, so no two columns ever meet under one name.
CLASHING = re.compile(f"(input_)*({'|'.join(OURS)})", re.IGNORECASE)


class Answered(NamedTuple):
    others: Any  # as in a Block
    predictions: list[Prediction]


def kept_name(name: str) -> str:
    return f"input_{name}" if CLASHING.fullmatch(name) else name


def records(answered: Answered) -> Iterator[dict[str, Any]]:
    """A dict for each message, ready for JSON."""
    for others, prediction in zip(plain(answered.others), answered.predictions, strict=True):
        yield {kept_name(name): value for name, value in others.items()} | prediction.to_dict()


def plain(others: Any) -> list[dict[str, Any]]:
    """The user's columns as a dict a row, with only such values as JSON has."""
    rows = others if isinstance(others, list) else _arrow_rows(others)
    text = json.dumps(rows, default=_spelled)
    return json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)


def _arrow_rows(table: Any) -> list[dict[str, Any]]:
    for number, field in enumerate(table.schema):
        if str(field.type).startswith("time"):  # Python's own times have no nanoseconds
            table = table.set_column(number, field.name, table.column(number).cast("string"))
    return table.to_pylist() if table.num_columns else [{}] * table.num_rows


def _spelled(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
