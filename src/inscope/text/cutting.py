"""Cutting a message: into parts, to find a request wherever it stands, and into clauses, to find several."""

import re
from functools import cache
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from inscope.data.words import ALPHANUMERIC, UNSPACED
from inscope.text.normalising import ADDRESS

# A run of punctuation is tried only from its start, or a long one would take quadratic time.
BREAK = re.compile(
    r"(?<![.!?…,;:])[.!?…,;:]++(?:\s+|$)|[\n。、()،؛؟।]+|\s[-–—]+\s|(?<=[^\W\d]{2})[.!?,]+(?=[^\W\d])"
)
ASCII_MARK = re.compile(r"[.!?,;:\n()&+-]")
WINDOW_STEP = re.compile(
    rf"(?:[{UNSPACED}]{{1,2}}|[^ {UNSPACED}]+) ?"
)  # where there are no spaces, two characters


class Cutting(BaseModel):
    """The limits within which one model cuts its messages. They are saved with it."""

    model_config = ConfigDict(frozen=True)

    max_uncut_tokens: int = 9  # a message this short is read whole
    max_part_words: int = 20  # a longer part is read in overlapping windows
    window: int = 10
    stride: int = 5
    max_parts: int = 500
    min_clause_words: int = 2  # "shoes" in "socks and shoes" is no clause
    max_clauses: int = 32


DEFAULT_CUTTING = Cutting()


def parts_of(text: str, limits: Cutting = DEFAULT_CUTTING) -> list[str]:
    """The distinct clauses of a text that has several, in order. A text of one clause has no parts."""
    if _is_unbroken(text) and len(text.split()) <= limits.max_part_words:
        return []
    clauses = [" ".join(clause.split()) for clause in BREAK.split(text) if ALPHANUMERIC.search(clause)]
    parts = list(dict.fromkeys(window for clause in clauses for window in _windows(clause, limits)))
    return parts[: limits.max_parts] if len(parts) > 1 else []


def _is_unbroken(text: str) -> bool:
    """A quick test that most messages pass: no mark could cut the text, and spaces part all its words."""
    return text.isascii() and not ASCII_MARK.search(text.rstrip(".!? "))


def _windows(clause: str, limits: Cutting) -> list[str]:
    if len(words := WINDOW_STEP.findall(clause)) <= limits.max_part_words:
        return [clause]
    starts = [*range(0, len(words) - limits.window, limits.stride), len(words) - limits.window]
    return ["".join(words[start : start + limits.window]).strip() for start in starts]


ENGLISH = r"and|then|but|also|plus|as well as|additionally|after that|by the way|btw"
# Some of these are also English words, so only a bot in another language is cut at them.
FOREIGN = r"y|e|et|und|och|og|pero|mais|mas|aber|además|también|também|aussi|puis|außerdem|inoltre|и|а также"
RIGHT_TO_LEFT = "و|ثم|و?أيضا|و?كذلك|وبعد ذلك|و?لكن|וגם|ואז|אבל|בנוסף"
# The first three also mean "another" and "there is still", except after a pause.
CHINESE_AND_JAPANESE = (
    r"(?<!\w)(?:另外|还有|還有)|然后|然後|并且|並且|而且|顺便|そして|それから|それと(?![もは])|ついでに"
)
SENTENCE_END = re.compile(r"[.!?…\n。！？؟]")
CLAUSE_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W\d_]\S*")


@cache
def _conjunctions(english: bool) -> re.Pattern[str]:
    words = ENGLISH if english else f"{ENGLISH}|{FOREIGN}|{RIGHT_TO_LEFT}"
    return re.compile(rf"(?:{words})(?![\w'’-])")


@cache
def _gaps(english: bool) -> re.Pattern[str]:
    spaced = rf"(?<=\s)[&+](?=\s)|(?<![\w'’-]){_conjunctions(english).pattern}"
    mark = "|".join([BREAK.pattern, "[，；：！？]", spaced, CHINESE_AND_JAPANESE])
    return re.compile(rf"(?:{mark})(?:\s|{mark}|then\b)*+", re.IGNORECASE)


class Clause(NamedTuple):
    start: int  # in the message as given
    end: int
    gap: str  # what stands between it and the clause before

    @property
    def opens_sentence(self) -> bool:
        return bool(SENTENCE_END.search(self.gap))


def clauses_of(text: str, english: bool, limits: Cutting = DEFAULT_CUTTING) -> list[Clause]:
    """The clauses of a text that has several, in order. A lone word joins a neighbour, if it can."""
    if _is_unbroken(text) and not _conjunctions(english).search(text.lower()):
        return []
    gaps = _gaps(english)
    if not gaps.search(text):
        return []
    masked = ADDRESS.sub(lambda address: _masked(address[0]), text)
    edges = [0, *(edge for gap in gaps.finditer(masked) for edge in gap.span()), len(text)]
    clauses: list[Clause] = []
    previous_end = 0
    lone: Clause | None = None  # the piece before, if it is a word that no clause has taken
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        piece = text[start:end]
        if not piece.strip():
            continue
        start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
        clause = Clause(start, end, text[previous_end:start])
        if lone and not BREAK.search(clause.gap):
            clause = lone._replace(end=end)
        lone = None
        if len(CLAUSE_WORD.findall(text, clause.start, end)) >= limits.min_clause_words:
            clauses.append(clause)
        elif clauses and not clause.opens_sentence and clauses[-1].end == previous_end:
            clauses[-1] = clauses[-1]._replace(end=end)
        else:
            lone = clause
        previous_end = end
    return clauses[: limits.max_clauses] if len(clauses) > 1 else []


def _masked(address: str) -> str:
    """As many characters, with nothing to cut at but the punctuation that follows the address."""
    bare = address.rstrip(".,;:!?)")
    return "x" * len(bare) + address[len(bare) :]
