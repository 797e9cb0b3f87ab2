"""What a tagger knows of a word beside its vector: its spelling and its neighbours, as checksums."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from inscope.scoring.features import Floats, Ints

LETTERS = re.compile(r"[^\W\d]+")
DIGIT = re.compile(r"\d")
MULTIPLIER = 1_000_003


def cues_of(words: Sequence[str]) -> Ints:
    """As (words, cues). Equal cues have equal numbers, and the same word in another place has another."""
    own = np.array([_spelling(word) for word in words], np.int64)
    line = np.concatenate([[0, 0], own[:, 0], [0, 0]])
    far_before, before, word, after, far_after = (line[start : start + len(words)] for start in range(5))
    around = [far_before, before, after, far_after, before * MULTIPLIER + word, word * MULTIPLIER + after]
    cues = np.column_stack([own, *around, 0 * word])  # the last, which every word has, is the bias
    return cues * cues.shape[1] + np.arange(cues.shape[1])


def _spelling(word: str) -> list[int]:
    lower = word.lower()
    if "@" in word[1:] or lower.startswith(("http", "www.")):
        shape = "email" if "@" in word else "web"
    else:
        shape = "a" if word.isalpha() else DIGIT.sub("0", LETTERS.sub("a", word))
    case = "upper" if word.isupper() else "title" if word.istitle() else ""
    return [crc32(part.encode(errors="replace")) for part in (lower, lower[:3], lower[-3:], shape, case)]


class CueWeights(NamedTuple):
    """A sparse (cues, tags) matrix, sorted by cue."""

    cues: Ints
    tags: Ints
    weights: Floats

    def entries(self, cues: Ints) -> tuple[Ints, Ints]:
        """For each entry that one of the (words, cues) has: the word's position, and the entry's."""
        starts = np.searchsorted(self.cues, cues.ravel())
        counts = np.searchsorted(self.cues, cues.ravel(), side="right") - starts
        owners = np.repeat(np.arange(cues.size), counts)
        return owners // cues.shape[1], np.arange(len(owners)) + (starts - counts.cumsum() + counts)[owners]

    def scores(self, words: Ints, entries: Ints, shape: tuple[int, ...]) -> Floats:
        """Add the entries' weights up into (words, tags)."""
        cells = words * shape[1] + self.tags[entries]
        return (
            np.bincount(cells, self.weights[entries], shape[0] * shape[1]).reshape(shape).astype(np.float32)
        )
