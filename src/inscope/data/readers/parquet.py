"""Parquet, as pandas and Hugging Face write it."""

import io
import json
from typing import Any

from inscope.data.readers import limits
from inscope.data.readers.columns import named_columns
from inscope.data.readers.rows import Options, Row, Rows
from inscope.data.readers.sources import Source
from inscope.errors import InscopeError

BATCH_ROWS = 256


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
        limits.UNPACKED.enforce(unpacked, source.name)
        limits.ROWS.enforce(file.metadata.num_rows, source.name)
        names = file.schema_arrow.names
        text, intent = named_columns(names, options, source.name)
        cells = _cells(file, [names[index] for index in (text, intent) if index is not None], source.name)
        texts, labels = cells[names[text]], [""] * file.metadata.num_rows
        if intent is not None:
            labels = class_names(cells[names[intent]], _class_label(file.schema_arrow, names[intent]))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InscopeError(f"{source.name}: not readable as Parquet ({error}). Export it again.") from None
    for number, (message, label) in enumerate(zip(texts, labels, strict=True), 1):
        yield Row(message, label, source.name, number)


def class_names(labels: list[Any], names: list[str] | None) -> list[Any]:
    """Hugging Face stores a ClassLabel as its index, and a missing one as -1."""
    by_index = dict(enumerate(names or ()))
    return [by_index.get(label) for label in labels] if names else labels


def _cells(file: Any, columns: list[str], name: str) -> dict[str, list[Any]]:
    cells: dict[str, list[Any]] = {column: [] for column in columns}
    unpacked = 0
    for batch in file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False):
        unpacked += batch.nbytes  # the file's own figure counts a repeated text only once
        limits.UNPACKED.enforce(unpacked, name)
        for column in columns:
            cells[column] += batch[column].to_pylist()
    return cells


def _class_label(schema: Any, column: str) -> list[str] | None:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    feature = described.get("info", {}).get("features", {}).get(column)
    return feature.get("names") if isinstance(feature, dict) else None
