"""Labelled messages, wherever they came from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from inscope.data.findings import Finding

OUT_OF_SCOPE_LABEL = re.compile(r"oos|ood|out_of_scope(/.*)?|nlu_fallback|no_nodes_detected", re.IGNORECASE)


class Example(NamedTuple):
    """One labelled message. An out-of-scope one keeps the label that its author gave it."""

    text: str
    intent: str
    out_of_scope: bool = False
    file: str = ""
    line: int = 0


class WordList(NamedTuple):
    """Phrases that a bot treats alike: a value with its synonyms, or all the values of an entity."""

    name: str
    phrases: tuple[str, ...]


@dataclass(frozen=True)
class Dataset:
    """Examples in the order that they were read, and what was skipped or assumed on the way."""

    examples: tuple[Example, ...]
    findings: tuple[Finding, ...] = ()
    word_lists: tuple[WordList, ...] = ()

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    @property
    def texts(self) -> list[str]:
        return [example.text for example in self]

    @property
    def intents(self) -> dict[str, int]:
        """The number of examples of each in-scope intent, by name."""
        return dict(sorted(Counter(example.intent for example in self if not example.out_of_scope).items()))

    @property
    def out_of_scope_labels(self) -> list[str]:
        """The labels that were taken to mean "none of the intents"."""
        return sorted({example.intent for example in self if example.out_of_scope})


def as_words(intent: str) -> str:
    """`track_order` and `TrackOrder` both say "track order"."""
    return " ".join(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", intent).lower().split())


def text_key(text: str) -> str:
    """What two texts share when they are the same message: case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
