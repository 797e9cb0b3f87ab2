"""The public data sets, as they were published."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from inscope.data import Dataset, Example, read
from inscope.data.dataset import OUT_OF_SCOPE_LABEL, Span
from inscope.research.bench.sources import content, located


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


def nlu_benchmark(data_dir: Path | None) -> Splits:
    """Liu et al., 2019: the first of the ten folds that DIET's paper reports on."""
    train, test = (read(located(f"nlu-benchmark/{split}.md", data_dir)) for split in ("train", "test"))
    return Splits(train, Dataset(()), test)


def snips(data_dir: Path | None) -> Splits:
    """Coucke et al., 2018, with its slots as entities."""
    return Splits(*(_tagged_lines(f"snips/{split}", data_dir) for split in ("train", "valid", "test")))


def textoir(name: str, data_dir: Path | None) -> Splits:
    return Splits(
        *(_table(f"textoir/{name}/{split}.tsv", "\t", data_dir) for split in ("train", "dev", "test"))
    )


def parallel_lines(folder: str, data_dir: Path | None) -> Dataset:
    texts, labels = (content(f"{folder}/{file}", data_dir).splitlines() for file in ("seq.in", "label"))
    return _dataset(zip(texts, labels, strict=True))


def _tagged_lines(folder: str, data_dir: Path | None) -> Dataset:
    """Parallel lines, with a third file that has each word's BIO tag."""
    rows, spans = parallel_lines(folder, data_dir), {}
    for text, tags in zip(rows.texts, content(f"{folder}/seq.out", data_dir).splitlines(), strict=True):
        own: list[Span] = []
        for word, tag in zip(re.finditer(r"\S+", text), tags.split(), strict=True):
            if tag.startswith("B-"):
                own.append(Span(*word.span(), tag[2:]))
            elif tag.startswith("I-"):
                own[-1] = own[-1]._replace(end=word.end())
        spans[text] = tuple(own)
    return Dataset(rows.examples, spans=spans)


def _table(name: str, delimiter: str, data_dir: Path | None) -> Dataset:
    _, *rows = csv.reader(io.StringIO(content(name, data_dir), newline=""), delimiter=delimiter)
    return _dataset(rows)


def _dataset(rows: Iterable[Sequence[str]]) -> Dataset:
    return Dataset(
        tuple(Example(text.strip(), label, bool(OUT_OF_SCOPE_LABEL.fullmatch(label))) for text, label in rows)
    )
