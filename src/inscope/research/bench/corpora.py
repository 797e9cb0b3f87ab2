"""The public data sets, as they were published."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from inscope.data import Dataset, Example
from inscope.data.dataset import OUT_OF_SCOPE_LABEL
from inscope.research.bench.sources import content


@dataclass(frozen=True)
class Splits:
    """A benchmark's splits. `train` is all in scope; the others flag out-of-scope rows, keeping labels."""

    train: Dataset
    valid: Dataset
    test: Dataset


def clinc150(data_dir: Path | None) -> Splits:
    """Larson et al., 2019. Neither paper trains on its out-of-scope rows."""
    rows = json.loads(content("clinc150/data_full.json", data_dir))
    return Splits(
        _dataset(rows["train"]),
        _dataset(rows["val"] + rows["oos_val"]),
        _dataset(rows["test"] + rows["oos_test"]),
    )


def banking77(data_dir: Path | None) -> Splits:
    """Casanueva et al., 2020, split as LaCL splits it."""
    return Splits(*(parallel_lines(f"banking77/{split}", data_dir) for split in ("train", "valid", "test")))


def hint3(bot: str, data_dir: Path | None) -> Splits:
    """Arora et al., 2020: a bot's authors' phrases to train on, and its customers' messages as the test."""
    train, test = (_table(f"hint3/{bot}_{split}.csv", ",", data_dir) for split in ("train", "test"))
    return Splits(train, Dataset(()), test)


def textoir(name: str, data_dir: Path | None) -> Splits:
    return Splits(
        *(_table(f"textoir/{name}/{split}.tsv", "\t", data_dir) for split in ("train", "dev", "test"))
    )


def parallel_lines(folder: str, data_dir: Path | None) -> Dataset:
    texts, labels = (content(f"{folder}/{file}", data_dir).splitlines() for file in ("seq.in", "label"))
    return _dataset(zip(texts, labels, strict=True))


def _table(name: str, delimiter: str, data_dir: Path | None) -> Dataset:
    _, *rows = csv.reader(io.StringIO(content(name, data_dir), newline=""), delimiter=delimiter)
    return _dataset(rows)


def _dataset(rows: Iterable[Sequence[str]]) -> Dataset:
    return Dataset(
        tuple(Example(text.strip(), label, bool(OUT_OF_SCOPE_LABEL.fullmatch(label))) for text, label in rows)
    )
