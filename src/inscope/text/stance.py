"""Which words of a message ask for something, and which turn something down.

An encoder puts "don't cancel it" beside "cancel it". A small tagger tells them apart: a two-layer BiLSTM on word
vectors, which `tools/stance` trains once for all bots. It reads the message as given, whatever the bot's encoder.
"""

import json
import re
import unicodedata
from base64 import b64decode
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from itertools import compress, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inscope._utils import open_session

WORD = re.compile(r"\w+(?:['’`´](?i:t|s|m|d|ll|re|ve)\b)?|[.,;:!?…\n]+|(?<!\S)[-–—]+(?!\S)")
NOT_SPELLING = re.compile(r"['’`´\u0300-\u036f]")
MAX_AFFIX = 16
MAX_DOUBT = 0.1  # a report, or a request to resume, counts only if no word is this likely to say otherwise
# "Yes" and "no" in the tagger's other languages.
REPLIES = {
    "de": ("ja", "nein"),
    "es": ("sí", "no"),
    "fr": ("oui", "non"),
    "it": ("sì", "no"),
    "nl": ("ja", "nee"),
    "pt": ("sim", "não"),
}
CACHED_WORDS, CACHED_EXAMPLES = 20_000, 20_000


class Tag(IntEnum):
    """What a word does in its message."""

    ASIDE = 0  # a reason, a greeting or a conjunction
    ASKED = 1  # a request, a question or a complaint
    CUE = 2  # "no need to" in "no need to book a taxi"
    REFUSED = 3  # "book a taxi" there
    DONE = 4  # a report that asks for nothing: "my wife has paid already"
    YES = 5  # "yes" in "yes, book it", where the rest only repeats what is confirmed


# The graph gives a word's chance of each tag, and then of these three, which may go with any tag.
UNDOING = len(Tag)  # it ends or removes something: "cancel", "unsubscribe", "turn off"
JOINING = len(Tag) + 1  # it joins the parts of one request: "and" in "the hall and kitchen lights"
RESUMING = len(Tag) + 2  # it restores, keeps or signs up to something: "unblock", "renew", "subscribe"
FINDINGS = {
    "refused": Tag.REFUSED,
    "done": Tag.DONE,
    "yes": Tag.YES,
    "undoing": UNDOING,
    "resuming": RESUMING,
}


class Stance(IntFlag):
    """What a message does other than ask plainly. An intent takes such a message only if its examples do the same."""

    PLAIN = 0
    REFUSES = 1
    UNDOES = 2
    REPORTS = 4
    RESUMES = 8


# Of a description, or of an example whose text is gone. Its intent goes on taking all but refusals.
UNKNOWN_STANCE = Stance.UNDOES | Stance.REPORTS | Stance.RESUMES


class Reading(NamedTuple):
    """A message's stance, and the pieces of it that are scored apart. A piece that it lacks is empty."""

    stance: Stance = Stance.PLAIN
    affirmed: str = ""  # what is refused or undone, without the words that say so
    asked: str = ""  # what a message that refuses one thing asks for
    confirms: bool | None = None  # as a reply to a question, if it says no more than yes or no
    refusals: tuple[range, ...] = ()  # where the refusing words stand in the message

    def reply(self, language: str | None) -> str | None:
        """The one word that the message comes to, as a reply."""
        yes, no = REPLIES.get(language or "", ("yes", "no"))
        return None if self.confirms is None else yes if self.confirms else no


PLAIN = Reading()


def spelling_of(word: str) -> str:
    """A word without its case, accents and apostrophe. Numbers are all alike, and so are runs of a mark."""
    if not word[0].isalnum():
        return "?" if "?" in word else {"\n": ".", "…": ".", "–": "-", "—": "-"}.get(word[0], word[0])
    plain = NOT_SPELLING.sub("", unicodedata.normalize("NFKD", word.replace("´", "").casefold()))
    return "0" if any(map(str.isdigit, plain)) else plain


def affix_rows(spelling: str, vocabulary: Mapping[str, int]) -> tuple[int, int]:
    """The vocabulary's rows for a word's longest known beginning and ending. Row 0 stands for none."""
    if row := vocabulary.get(spelling):
        return row, row
    sizes = range(min(len(spelling), MAX_AFFIX), 0, -1)
    return (
        next((row for size in sizes if (row := vocabulary.get(spelling[:size]))), 0),
        next((row for size in sizes if (row := vocabulary.get(spelling[-size:]))), 0),
    )


def row_finder(spellings: Iterable[str]) -> Callable[[str], tuple[int, int]]:
    """From a word as typed to its `affix_rows`."""
    vocabulary = {spelling: row for row, spelling in enumerate(spellings)}
    return lru_cache(CACHED_WORDS)(lambda word: affix_rows(spelling_of(word), vocabulary))


@dataclass(frozen=True)
class StanceTagger:
    """The graph holds the weights, the vocabulary and the least chance at which each finding counts."""

    graph: bytes = field(repr=False)

    @staticmethod
    @cache
    def packaged() -> "StanceTagger":
        return StanceTagger(files(__package__).joinpath("stance.onnx").read_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return StanceTagger, (self.graph,)

    @cached_property
    def _network(self) -> "_Network":
        """Looked up once, since finding an equal graph in the cache compares all its bytes."""
        return _opened(self.graph)

    def knows(self, language: str | None) -> bool:
        return language in self._network.languages

    def __call__(self, text: str) -> Reading:
        """Most messages are plain, and the gate finds most of those so without tagging them."""
        network = self._network
        rows = list(map(network.rows_of, WORD.findall(text)))
        if not rows or not network.passes_gate(rows):
            return PLAIN
        return _reading(text, network.chances(rows), network.minima)

    def joins(self, text: str) -> list[int]:
        """Where the conjunctions and commas stand that have one request on both their sides."""
        network, words = self._network, list(WORD.finditer(text))
        if not words:
            return []
        chances = network.chances([network.rows_of(word[0]) for word in words])
        return [word.start() for word in compress(words, chances[:, JOINING] >= network.minima["joining"])]


class _Network:
    def __init__(self, graph: bytes) -> None:
        self._session = open_session(graph)
        stored: dict[str, Any] = json.loads(self._session.get_modelmeta().description)
        spellings = stored["vocabulary"].split(" ")
        self.rows_of = row_finder(spellings)
        self.languages, self.minima = stored["languages"], stored["minima"]
        # What each word adds to each filter as the first, second and third of a window: (3, words, filters).
        weights = np.frombuffer(b64decode(stored.get("gate_weights", "")), np.int8)
        weights = weights.reshape(len(spellings), 3, len(weights) // len(spellings) // 3)
        self._gate = np.ascontiguousarray(weights.transpose(1, 0, 2), np.int16)
        self._gate_minimum: int | None = stored.get("gate_minimum")

    def passes_gate(self, rows: list[tuple[int, int]]) -> bool:
        """Whether any three neighbouring words may show a stance. Row 0 pads both ends."""
        if self._gate_minimum is None:
            return True
        weights = self._gate.take([0, *[first for first, _ in rows], 0], axis=1)
        sums = weights[0, :-2] + weights[1, 1:-1] + weights[2, 2:]
        return bool(sums.item(sums.argmax()) >= self._gate_minimum)

    def chances(self, rows: list[tuple[int, int]]) -> NDArray[np.float32]:
        """(words, tags + 3) for one message."""
        return np.asarray(self._session.run(["chances"], {"rows": np.array(rows, np.int64)})[0])


_opened = lru_cache(maxsize=4)(_Network)  # models with the same tagger share it


def _reading(text: str, chances: NDArray[np.float32], minima: Mapping[str, float]) -> Reading:
    highest = chances.max(axis=0).tolist()
    # A saved model's tagger may lack a finding, and then has no minimum for it.
    found = {name for name, column in FINDINGS.items() if name in minima and highest[column] >= minima[name]}
    if not found:
        return PLAIN
    words = list(WORD.finditer(text))

    def runs(chosen: NDArray[np.bool_]) -> list[list[int]]:
        """The places of consecutive chosen words, without the punctuation at either end."""
        groups = (list(run) for is_chosen, run in groupby(range(len(words)), chosen.__getitem__) if is_chosen)
        spoken = ([place for place in run if words[place][0][0].isalnum()] for run in groups)
        return [run for run in spoken if run]

    def span(run: list[int]) -> range:
        return range(words[run[0]].start(), words[run[-1]].end())

    def joined(chosen: Iterable[list[int]], gap: str = " ") -> str:
        return gap.join(text[each.start : each.stop] for each in map(span, chosen))

    undoing, confirms = chances[:, UNDOING] >= minima["undoing"], "yes" in found
    if "resuming" in found:  # a word such as "unblock" may seem to do both
        undoing &= chances[:, UNDOING] > chances[:, RESUMING]
    stance = Stance.UNDOES if undoing.any() else Stance.PLAIN
    refusing = chances[:, Tag.CUE] + chances[:, Tag.REFUSED] >= 0.5
    refused = runs(refusing & (chances[:, Tag.REFUSED] >= chances[:, Tag.CUE]))
    # Nothing is refused without a word that refuses it.
    if refused and "refused" in found and highest[Tag.CUE] >= 0.5:
        asking = [run for run in runs(~refusing) if chances[run, Tag.ASKED].max() >= minima["asked"]]
        reply, places = None if asking or confirms else False, tuple(map(span, runs(refusing)))
        return Reading(Stance.REFUSES | stance, joined(refused), joined(asking, ". "), reply, places)
    if "done" in found and highest[Tag.ASKED] < MAX_DOUBT:
        return Reading(Stance.REPORTS | stance)
    if "resuming" in found and not stance and _asks_to_resume(chances):
        return Reading(Stance.RESUMES, confirms=confirms or None)
    undone = ""
    if stance and highest[UNDOING] >= minima["opposite"]:
        # Only its own clause says what a word undoes. A clause ends at a full stop, and where an aside begins or ends.
        aside = (chances[:, Tag.ASIDE] >= 0.5).tolist()
        stops = [word[0][0] in ".;!?…\n" for word in words]
        clauses = np.cumsum(
            [
                stop or now != before
                for stop, (before, now) in zip(stops, pairwise([False, *aside]), strict=True)
            ]
        )
        undone = joined(runs((clauses == clauses[chances[:, UNDOING].argmax()]) & ~undoing))
    return Reading(stance, undone, confirms=confirms or None)


def _asks_to_resume(chances: NDArray[np.float32]) -> bool:
    """Not if another word may turn it round, as in "switch off auto renew"."""
    resuming = chances[:, RESUMING] >= 0.5
    reversing = chances[~resuming][:, [Tag.CUE, UNDOING]].max(initial=0)
    return bool(chances[resuming, Tag.ASKED].max() >= 0.5 and reversing < MAX_DOUBT)


@lru_cache(CACHED_EXAMPLES)
def stance_of_example(text: str) -> Stance:
    """An example that asks for something beside its refusal does not show that its intent takes refusals."""
    reading = StanceTagger.packaged()(text)
    return reading.stance & ~Stance.REFUSES if reading.asked else reading.stance
