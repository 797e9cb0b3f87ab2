"""The examples' spans as one BIO tag for each word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inscope.data import Dataset
from inscope.data.dataset import Span
from inscope.model.entities.tagger import Label
from inscope.model.entities.words import Word, words_in
from inscope.scoring.features import Ints


class Tagged(NamedTuple):
    words: list[Word]
    tags: Ints


class Tags(NamedTuple):
    rows: list[Tagged]
    tag_count: int


class Tagging:
    """The labels of a dataset, and the tags of its texts."""

    def __init__(self, dataset: Dataset) -> None:
        self.spans = dataset.spans
        self.labels = sorted({_label(span) for spans in self.spans.values() for span in spans}, key=repr)
        self._begins = {label: 1 + 2 * number for number, label in enumerate(self.labels)}

    def of(self, texts: Sequence[str]) -> Tags:
        return Tags(list(map(self, texts)), 1 + 2 * len(self.labels))

    def __call__(self, text: str, spans: Sequence[Span] | None = None) -> Tagged:
        """A word belongs to a span that covers any of it."""
        words = words_in(text)
        tags = np.zeros(len(words), np.intp)
        for span in self.spans.get(text, ()) if spans is None else spans:
            own = [n for n, word in enumerate(words) if word.start() < span.end and span.start < word.end()]
            tags[own] = self._begins[_label(span)] + 1
            tags[own[:1]] -= 1
        return Tagged(words, tags)


def _label(span: Span) -> Label:
    return Label(span.entity, span.role, span.group)
