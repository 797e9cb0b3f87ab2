"""Correcting typos before the encoder sees them. One typo turns a word into pieces that mean something else."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import groupby
from string import ascii_lowercase
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from inscope.data.words import JOINED, MARKS, message_key

ENGLISH_WORD = re.compile(r"\b[A-Za-z]{4,20}\b")  # a shorter word is one edit from too many others
MIN_TEXTS_OF_PRIVATE_WORD = (
    2  # in a model without texts. A rarer word may be a name, which a checksum betrays
)
MAX_LETTERS = 80
MAX_RECENT_WORDS = 256
MAX_WORD_BYTES = 80  # in UTF-8
SIEVE_SIZE = 2**20
KATAKANA = "\u30a1-\u30fa\u30fc"

Gap = tuple[str, str]  # what stands before and after a missing letter


class Speller:
    """The words of a model's examples, commonest first. They are checksums, since texts may stay private.

    With an `alphabet`, it reads words of any script, and restores their capitals. With none, it reads only a to z.
    """

    def __init__(
        self, checksums: Iterable[int] = (), alphabet: str = "", min_length_to_substitute: int = 6
    ) -> None:
        self.ranks = {checksum: rank for rank, checksum in enumerate(checksums)}
        self.alphabet = alphabet
        self.min_length_to_substitute = min_length_to_substitute
        self._word = _word_of_any_script() if alphabet else ENGLISH_WORD
        self._recent: dict[str, str] = {}  # corrections, since a message's parts and clauses repeat its words
        self._sieve: NDArray[np.bool_] | None = None  # marks the low bits of every known word's checksum

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle must not hold the recent words, which are customers'."""
        return Speller, (list(self.ranks), self.alphabet, self.min_length_to_substitute)

    def with_words_of(self, texts: Sequence[str], min_texts: int = 1) -> "Speller":
        """With these texts' new words after its own. A new one that is mostly capitalised is also listed so."""
        shared = self._words_in(texts, min_texts)
        written = Counter(
            word for text in texts for word in self._word.findall(text) if word.lower() in shared
        )
        counts = Counter(word.lower() for word in written.elements())
        words = [word for word, _ in counts.most_common() if _checksum(word) not in self.ranks]
        if self.alphabet:
            words += [word.capitalize() for word in words if written[word.capitalize()] > written[word]]
        return self._with(dict.fromkeys([*self.ranks, *map(_checksum, words)]))

    def without_rare_words(
        self, texts: Sequence[str], min_texts: int = MIN_TEXTS_OF_PRIVATE_WORD
    ) -> "Speller":
        """With only the words that at least `min_texts` of these texts have."""
        words = self._words_in(texts, min_texts)
        kept = {_checksum(form) for word in words for form in (word, word.capitalize())}
        return self._with(checksum for checksum in self.ranks if checksum in kept)

    def _with(self, checksums: Iterable[int]) -> "Speller":
        return Speller(checksums, self.alphabet, self.min_length_to_substitute)

    def _words_in(self, texts: Sequence[str], min_texts: int) -> set[str]:
        distinct = {message_key(text): text for text in texts}.values() if min_texts > 1 else texts
        counts = Counter(word for text in distinct for word in set(map(str.lower, self._word.findall(text))))
        return {word for word, count in counts.items() if count >= min_texts}

    def correct(
        self, text: str, is_word: Callable[[str], bool], everyday: Callable[[], Mapping[str, int]] = dict
    ) -> str:
        """Replace each unknown word with the commonest word that is one edit from it.

        The examples' words come first. Failing those, `everyday` gives the language's words, with their ranks.
        """

        def corrected(match: re.Match[str]) -> str:
            written = match[0]
            if (meant := self._recent.get(written)) is None:
                if len(self._recent) >= MAX_RECENT_WORDS:
                    self._recent.clear()
                meant = self._recent[written] = self._meant(written, is_word, everyday)
            return meant

        return self._word.sub(corrected, text) if self.ranks else text

    def _meant(
        self, written: str, is_word: Callable[[str], bool], everyday: Callable[[], Mapping[str, int]]
    ) -> str:
        word = written.lower()
        if _checksum(word) in self.ranks:
            return self._cased(word, written)
        if is_word(word) or (self.alphabet and is_word(word.capitalize())):
            return written
        ranks = everyday()
        if (sieve := self._sieve) is None:
            sieve = np.zeros(SIEVE_SIZE, bool)
            sieve[np.array([*self.ranks, *map(_checksum, ranks)]) % SIEVE_SIZE] = True
            self._sieve = sieve
        candidates, gaps = _within_one_edit(word, self.alphabet, self.min_length_to_substitute)
        candidates += _filled(gaps, self.alphabet or ascii_lowercase, sieve)
        checksums = list(map(crc32, map(str.encode, candidates)))
        if known := self.ranks.keys() & checksums:
            meant = candidates[checksums.index(min(known, key=self.ranks.__getitem__))]
            return self._cased(meant, meant)
        return min(filter(is_word, ranks.keys() & candidates), key=ranks.__getitem__, default=written)

    def _cased(self, word: str, otherwise: str) -> str:
        """The word capitalised if the examples mostly have it so. An encoder may not know "wecker" as "Wecker"."""
        return (
            word.capitalize() if self.alphabet and _checksum(word.capitalize()) in self.ranks else otherwise
        )


def alphabet_of(texts: Iterable[str]) -> str:
    """The commonest letters of the texts' words."""
    letters = Counter("".join(word for text in texts for word in _word_of_any_script().findall(text.lower())))
    return "".join(sorted(letter for letter, _ in letters.most_common(MAX_LETTERS)))


def _checksum(word: str) -> int:
    return crc32(word.encode())


@cache
def _word_of_any_script() -> re.Pattern[str]:
    """A run of letters, or of katakana. Where words are joined, a run is a phrase, which one edit can negate."""
    letter = rf"(?:(?![{JOINED}])(?:[^\W\d_]|[{MARKS}]))"
    return re.compile("|".join(rf"(?<!{each}){each}{{4,20}}(?!{each})" for each in (letter, f"[{KATAKANA}]")))


def _within_one_edit(word: str, alphabet: str, min_length_to_substitute: int) -> tuple[list[str], list[Gap]]:
    """What it may have been: before a letter was swapped, doubled or added, and before one was dropped or changed."""
    words, gaps = [], []
    for place in range(len(word) + 1):
        before, after, rest = word[:place], word[place:], word[place + 1 :]
        if before or not alphabet:  # in many languages, one letter in front makes another word
            gaps.append((before, after))
        words.append(before + rest[:1] + after[:1] + rest[1:])
        # Otherwise "whey" would become "when", and "deactivate" "reactivate".
        may_change = before and len(word) >= min_length_to_substitute
        if may_change or before[-1:] == after[:1]:
            words.append(before + rest)
        if may_change:
            gaps.append((before, rest))
    return words, gaps


def _filled(gaps: Sequence[Gap], alphabet: str, sieve: NDArray[np.bool_]) -> list[str]:
    """The words that a letter makes of the gaps, if they pass the sieve. The hundreds of others are never spelled."""
    words = []
    distances = [len(after.encode()) for _, after in gaps]
    for blank, letters, changes in _checksum_changes(alphabet):
        blanks = np.array([[crc32(f"{before}{blank}{after}".encode())] for before, after in gaps])
        for place in (
            sieve.take((blanks ^ changes.take(distances, 0)) % SIEVE_SIZE).ravel().nonzero()[0].tolist()
        ):
            gap, letter = divmod(place, len(letters))
            words.append(letters[letter].join(gaps[gap]))
    return words


@lru_cache(maxsize=16)
def _checksum_changes(alphabet: str) -> list[tuple[str, list[str], NDArray[np.int64]]]:
    """For the letters of each width in UTF-8: as many zero bytes, the letters, and (distances, letters) of changes.

    CRC-32 is linear, so what a letter in place of zeros changes depends only on its distance from the word's end.
    """
    groups = []
    for width, group in groupby(sorted(alphabet), lambda letter: len(letter.encode())):
        letters = list(group)
        changes = [
            [crc32(letter.encode() + bytes(distance)) ^ crc32(bytes(width + distance)) for letter in letters]
            for distance in range(MAX_WORD_BYTES + 1)
        ]
        groups.append(("\0" * width, letters, np.array(changes)))
    return groups
