"""Predictions as Arrow columns, for Parquet and Ray. Their types never depend on what a block holds."""

from typing import Any

import pyarrow as pa

from inscope.model.tables.joining import Answered, kept_name

CANDIDATE = pa.struct({"intent": pa.string(), "confidence": pa.float64()})
NEIGHBOUR = pa.struct({"text": pa.string(), "intent": pa.string(), "similarity": pa.float64()})
SCHEMA = pa.schema(
    {
        "text": pa.string(),
        "intent": pa.string(),
        "in_scope": pa.bool_(),
        "score": pa.float64(),
        "reason": pa.string(),
        "candidates": pa.list_(CANDIDATE),
        "nearest": pa.list_(NEIGHBOUR),
        "did_you_mean": pa.list_(pa.string()),
    }
)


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
