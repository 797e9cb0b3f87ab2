"""Correcting typos before the encoder sees them. One typo turns a word into pieces that mean something else."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from string import ascii_lowercase
from zlib import crc32

WORD = re.compile(r"\b[A-Za-z]{4,20}\b")  # a shorter word is one edit from too many others
MIN_LENGTH_TO_SUBSTITUTE = 6
LETTERS = [letter.encode() for letter in ascii_lowercase]


class Speller:
    """The words of a model's examples, commonest first. They are checksums, since texts may stay private."""

    def __init__(self, checksums: Iterable[int] = ()) -> None:
        self.ranks = {checksum: rank for rank, checksum in enumerate(checksums)}

    def with_words_of(self, texts: Iterable[str]) -> "Speller":
        """With these texts' new words after its own."""
        counts = Counter(crc32(word.lower().encode()) for text in texts for word in WORD.findall(text))
        return Speller([*self.ranks, *(word for word, _ in counts.most_common() if word not in self.ranks)])

    def correct(self, text: str, is_word: Callable[[str], bool], everyday: Mapping[bytes, int]) -> str:
        """Replace each unknown word with the commonest word that is one edit from it.

        The examples' words come first. Failing those, `everyday` has the language's words, with their ranks.
        """

        def corrected(match: re.Match[str]) -> str:
            word = match[0].lower()
            if crc32(word.encode()) in self.ranks or is_word(word):
                return match[0]
            candidates = _within_one_edit(word.encode())
            if known := self.ranks.keys() & map(crc32, candidates):
                commonest = min(known, key=self.ranks.__getitem__)
                return next(near for near in candidates if crc32(near) == commonest).decode()
            near = everyday.keys() & candidates
            return min(near, key=everyday.__getitem__).decode() if near else match[0]

        return WORD.sub(corrected, text) if self.ranks else text


def _within_one_edit(word: bytes) -> list[bytes]:
    """What it may have been, before a letter was dropped, swapped, doubled, added or changed."""
    words = []
    for place in range(len(word) + 1):
        before, after, rest = word[:place], word[place:], word[place + 1 :]
        words += map(bytes.join, LETTERS, repeat((before, after)))
        words.append(before + rest[:1] + after[:1] + rest[1:])
        if before[-1:] == after[:1]:
            words.append(before + rest)
        # Otherwise "whey" would become "when", and "deactivate" "reactivate".
        if before and len(word) >= MIN_LENGTH_TO_SUBSTITUTE:
            words += map(bytes.join, (b"", *LETTERS), repeat((before, rest)))
    return words
