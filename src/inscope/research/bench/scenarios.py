"""Scenarios: which intents a model may know, and what it is then tested on."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np

from inscope.data import Dataset
from inscope.data.splits import canonical, hold_out
from inscope.errors import InscopeError, look_up
from inscope.research.bench import corpora
from inscope.research.bench.corpora import Splits

Scenario = Callable[[Path | None, int], Splits]
"""(data folder, seed) → splits"""

LACL_INTENTS = json.loads(files(__package__).joinpath("lacl_intents.json").read_text())
CORPORA = {"clinc150": corpora.clinc150, "banking77": corpora.banking77}
TEXTOIR_FOLDERS = {"clinc150": "oos", "banking77": "banking"}
PERCENTS = (25, 50, 75)
TEST_SHARE, VALID_SHARE = 0.2, 0.1  # of a user's own file


def load(name: str, data_dir: Path | None = None, seed: int = 0) -> Splits:
    return look_up(SCENARIOS, name, "scenario")(data_dir, seed)


def split_own(dataset: Dataset, known: float, seed: int) -> Splits:
    """Split a user's data, and hold out a random share of its intents as near out-of-scope messages."""
    examples = canonical(dataset)
    inside = [example for example in examples if not example.out_of_scope]
    rest, test = hold_out(inside, round(TEST_SHARE * len(inside)), seed)
    if not test:
        raise InscopeError("No intent has an example to spare for a test set. Add examples.")
    train, valid = hold_out(rest, round(VALID_SHARE * len(inside)), seed)
    parts = (train, valid, test + examples[len(inside) :])
    splits = Splits(*(replace(dataset, examples=tuple(rows), findings=(), word_lists=()) for rows in parts))
    return _with_known_share(splits, known, seed)


def _with_known_intents(splits: Splits, known: Collection[str]) -> Splits:
    def flagged(part: Dataset) -> Dataset:
        rows = (e._replace(out_of_scope=e.out_of_scope or e.intent not in known) for e in part)
        return replace(part, examples=tuple(rows))

    train = replace(splits.train, examples=tuple(row for row in splits.train if row.intent in known))
    return Splits(train, flagged(splits.valid), flagged(splits.test))


def _with_known_share(splits: Splits, share: float, seed: int) -> Splits:
    """Choose a random share of the intents to be known, as TEXTOIR does."""
    intents = list(splits.train.intents)
    count = round(len(intents) * share)
    if not 1 <= count <= len(intents):
        raise InscopeError(
            f"A known share of {share} makes {count} of the {len(intents)} intents. Give another."
        )
    return _with_known_intents(splits, set(np.random.RandomState(seed).choice(intents, count, replace=False)))


def _near(corpus: str, percent: int, data_dir: Path | None, seed: int) -> Splits:
    """LaCL's close scenarios, where only the corpus's held-out intents are out of scope."""
    splits = CORPORA[corpus](data_dir)
    return _with_known_intents(
        _without_out_of_scope(splits), set(LACL_INTENTS["known"][f"{corpus}-{percent}"])
    )


def _far(other: str, data_dir: Path | None, seed: int) -> Splits:
    """Train on CLINC150 without the intents that overlap another corpus. Both of those are out of scope."""
    splits = _without_out_of_scope(corpora.clinc150(data_dir))
    known = splits.train.intents.keys() - set(LACL_INTENTS["removed_from_clinc150"][other])
    foreign = [row._replace(out_of_scope=True) for row in corpora.parallel_lines(f"{other}/test", data_dir)]
    return _with_known_intents(replace(splits, test=Dataset((*splits.test, *foreign))), known)


def _without_out_of_scope(splits: Splits) -> Splits:
    parts = (splits.train, splits.valid, splits.test)
    return Splits(*(replace(part, examples=tuple(e for e in part if not e.out_of_scope)) for part in parts))


def _ten_shot(data_dir: Path | None, seed: int) -> Splits:
    return replace(corpora.clinc150(data_dir), train=corpora.parallel_lines("clinc150/train_10", data_dir))


def _xsid(language: str, data_dir: Path | None, seed: int) -> Splits:
    """Every other intent, by sorted name, is hidden."""
    splits = corpora.xsid(language, data_dir)
    return _with_known_intents(splits, sorted(splits.train.intents)[::2])


def _textoir(corpus: str, percent: int, data_dir: Path | None, seed: int) -> Splits:
    return _with_known_share(corpora.textoir(TEXTOIR_FOLDERS[corpus], data_dir), percent / 100, seed)


SCENARIOS: dict[str, Scenario] = {
    "clinc150": lambda data_dir, seed: corpora.clinc150(data_dir),
    "clinc150-10shot": _ten_shot,
    "clinc150-vs-banking77": partial(_far, "banking77"),
    "clinc150-vs-snips": partial(_far, "snips"),
    **{f"{corpus}-{percent}": partial(_near, corpus, percent) for corpus in CORPORA for percent in PERCENTS},
    "hint3-sofmattress": lambda data_dir, seed: corpora.hint3("sofmattress", data_dir),
    "hint3-curekart": lambda data_dir, seed: corpora.hint3("curekart", data_dir),
    "nlu-benchmark": lambda data_dir, seed: corpora.nlu_benchmark(data_dir),
    "nlu-benchmark-50": lambda data_dir, seed: _with_known_share(corpora.nlu_benchmark(data_dir), 0.5, seed),
    "snips": lambda data_dir, seed: corpora.snips(data_dir),
    **{f"xsid-{language}": partial(_xsid, language) for language in ("de", "ar", "ja")},
    **{
        f"textoir-{corpus}-{percent}": partial(_textoir, corpus, percent)
        for corpus in CORPORA
        for percent in PERCENTS
    },
}
