"""Predictions as Arrow columns, for Parquet and Ray. Their types never depend on what a block holds."""

from dataclasses import is_dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

import pyarrow as pa

from inscope.model.prediction import Prediction
from inscope.model.tables.joining import Answered, kept_name

SCALARS = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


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


def joined(answered: Answered) -> Any:
    """The Arrow columns that the messages came with, then ours."""
    others = answered.others
    rows = [each.to_dict() | {"text": encodable(each.text)} for each in answered.predictions]
    columns = [*others.columns, *pa.Table.from_pylist(rows, SCHEMA).columns]
    return pa.table(columns, [*map(kept_name, others.column_names), *SCHEMA.names])


def text_table(columns: dict[str, list[str | None]]) -> Any:
    return pa.table(
        {encodable(name): pa.array(map(encodable, cells), pa.string()) for name, cells in columns.items()}
    )


def encodable(text: str | None) -> str | None:
    """JSON can carry half of a character, and Arrow cannot."""
    return text and text.encode(errors="backslashreplace").decode()
