"""Predictions as Arrow columns, for Parquet and Ray. The schema is fixed, so every block matches."""

import json
from dataclasses import is_dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

import pyarrow as pa

from inscope.model.prediction import Prediction
from inscope.model.tables.joining import FieldNames, PredictedBlock, output_name

# An entity's value has any type, which a column cannot. So one that is not a string is written as JSON.
SCALARS = {Any: pa.string(), str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def _arrow_type(annotation: Any) -> Any:
    if is_dataclass(annotation):
        return pa.struct({name: _arrow_type(field) for name, field in get_type_hints(annotation).items()})
    if annotation in SCALARS:
        return SCALARS[annotation]
    origin, first = get_origin(annotation), get_args(annotation)[0]
    if origin is list:
        return pa.list_(_arrow_type(first))
    return _arrow_type(type(first) if origin is Literal else first)  # every Arrow type admits None


SCHEMA = pa.schema(_arrow_type(Prediction))


def to_arrow(block: PredictedBlock) -> Any:
    """Return a table of the input's other columns, followed by the prediction's fields."""
    others = block.others
    rows = [_row(each) for each in block.predictions]
    columns = [*others.columns, *pa.Table.from_pylist(rows, SCHEMA).columns]
    return pa.table(
        columns, [*map(output_name, others.column_names), *FieldNames().beside(others.column_names)]
    )


def _row(prediction: Prediction) -> dict[str, Any]:
    row = prediction.to_dict()
    for quoting in (row, *row["requests"], *row["entities"]):
        quoting["text"] = escape_surrogates(quoting["text"])
    for entity in row["entities"]:
        value = entity["value"]
        entity["value"] = escape_surrogates(value) if isinstance(value, str) else json.dumps(value)
    return row


def text_table(columns: dict[str, list[str | None]]) -> Any:
    return pa.table(
        {
            escape_surrogates(name): pa.array(map(escape_surrogates, cells), pa.string())
            for name, cells in columns.items()
        }
    )


def escape_surrogates(text: str | None) -> str | None:
    """Escape lone surrogates, which JSON input can contain and Arrow rejects."""
    return text and text.encode(errors="backslashreplace").decode()
