"""Files and Python objects → Dataset."""

import csv
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from inscope.data.dataset import OUT_OF_SCOPE_LABEL, Dataset, Example
from inscope.errors import InscopeError

Data = str | os.PathLike[str] | Dataset | Iterable[str]

TEXT_COLUMNS = ("text", "utterance", "sentence", "query", "question")
INTENT_COLUMNS = ("intent", "label", "category", "class")


def read(
    *paths: str | os.PathLike[str], text_column: str | None = None, intent_column: str | None = None
) -> Dataset:
    """Read labelled messages from CSV and JSON Lines files."""
    examples = []
    for path in map(Path, paths):
        for line, record in _records(path):
            text = _field(record, [text_column] if text_column else TEXT_COLUMNS, path, line)
            intent = _field(record, [intent_column] if intent_column else INTENT_COLUMNS, path, line)
            examples.append(
                Example(text, intent, bool(OUT_OF_SCOPE_LABEL.fullmatch(intent)), str(path), line)
            )
    return Dataset(tuple(examples))


def as_dataset(data: Data, labels: Iterable[object] | None = None) -> Dataset:
    """Whatever the Python interface takes as data: a path, a Dataset, or texts and labels."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        return read(data)
    if labels is None:
        raise InscopeError("Texts need labels: pass one label for each text.")
    pairs = zip(data, map(str, labels), strict=True)
    return Dataset(
        tuple(Example(text, label, bool(OUT_OF_SCOPE_LABEL.fullmatch(label))) for text, label in pairs)
    )


def _records(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file)
        yield from enumerate(rows, 1)


def _field(record: dict[str, object], names: Sequence[str], path: Path, line: int) -> str:
    for name in names:
        if name in record:
            return str(record[name])
    raise InscopeError(f"{path}, line {line}: no column named {' or '.join(names)}.")
