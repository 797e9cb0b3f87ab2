"""Parquet, as pandas and Hugging Face write it."""

import io
import json
from typing import Any

from inscope.data.readers import limits
from inscope.data.readers.columns import named_columns
from inscope.data.readers.rows import Options, Row, Rows
from inscope.data.readers.sources import Source
from inscope.errors import InscopeError


def is_parquet(source: Source) -> bool:
    return source.content.startswith(b"PAR1\x15")


def read_parquet(source: Source, options: Options) -> Rows:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InscopeError(f"{source.name}: reading Parquet needs: pip install 'inscope[parquet]'") from None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(source.content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        limits.refuse_past(limits.MOST_BYTES, unpacked, "bytes unpacked", source.name)
        limits.refuse_past(limits.MOST_ROWS, file.metadata.num_rows, "rows", source.name)
        names = file.schema_arrow.names
        text, intent = named_columns(names, options, source.name)
        table = file.read([names[index] for index in (text, intent) if index is not None], use_threads=False)
        texts = table[names[text]].to_pylist()
        labels = [""] * len(texts) if intent is None else _labels(table, names[intent], file.schema_arrow)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InscopeError(f"{source.name}: not readable as Parquet ({error}). Export it again.") from None
    for number, (message, label) in enumerate(zip(texts, labels, strict=True), 1):
        yield Row(message, label, source.name, number)


def class_names(labels: list[Any], names: list[str] | None) -> list[Any]:
    """Hugging Face stores a ClassLabel as its index, and a missing one as -1."""
    by_index = dict(enumerate(names or ()))
    return [by_index.get(label) for label in labels] if names else labels


def _labels(table: Any, column: str, schema: Any) -> list[Any]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    feature = described.get("info", {}).get("features", {}).get(column)
    return class_names(table[column].to_pylist(), feature.get("names") if isinstance(feature, dict) else None)
