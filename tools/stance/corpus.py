"""The stance tagger's training messages, drawn from the grammars in corpus/. README.md has their notation."""

import csv
import random
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from inscope.text.generic import generic
from inscope.text.stance import WORD, Tag

FOLDER = Path(__file__).with_name("corpus")
LANGUAGES = {"en": 50, "de": 27, "es": 3, "fr": 3, "it": 3, "nl": 3, "pt": 3}  # each one's share of the draws
SENTENCES = 9  # the share of the whole sentences, whose words are not marked
PADDED = 0.04  # the share of English messages that stand among unrelated sentences
KEYWORDS = 0.25  # the chance of a jumble of up to three words, for each longer one
SIGNS = {"~": Tag.ASIDE, "+": Tag.ASKED, "-": Tag.CUE, "=": Tag.DONE, "@": Tag.YES}
CHOICE = re.compile(r"\(([^()]*)\)")
SLOT = re.compile(r"<([a-z ]+)>")
MARK = re.compile(r"((?<![^\s\[])[~+=@-](?=\S)|[\[\]*&^])")


class Word(NamedTuple):
    text: str
    tags: frozenset[Tag]  # those that would be right
    undoes: bool | None = None  # None where it is not known
    joins: bool | None = None
    resumes: bool | None = None


class Message(NamedTuple):
    words: list[Word]
    refuses: bool


@cache
def grammar(language: str) -> dict[str, list[str]]:
    """Each section's alternatives."""
    sections = {}
    for name in ("messages", language):
        for section in (FOLDER / f"{name}.txt").read_text(encoding="utf-8").split("## ")[1:]:
            title, _, body = section.partition("\n")
            sections[title] = re.split(r" ; |\n", body.strip())
    return sections


def expanded(language: str, section: str, rng: random.Random) -> str:
    """One of a section's alternatives, with its choices made and its slots filled."""
    text = re.sub(r"\{([a-z ]+)\}", r"[<\1>]", rng.choice(grammar(language)[section]))
    while CHOICE.search(text):
        text = CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), text)
    return SLOT.sub(lambda slot: expanded(language, slot[1], rng), text)


def parsed(marked: str) -> Message:
    words, tag, depth, undoes, joins, resumes = [], Tag.ASIDE, 0, False, False, False
    for piece in MARK.split(marked):
        tag = SIGNS.get(piece, tag)
        depth += (piece == "[") - (piece == "]")
        undoes ^= piece == "*"
        joins |= piece == "&"
        resumes ^= piece == "^"
        for text in () if piece in SIGNS else WORD.findall(piece):
            own = Tag.REFUSED if depth and tag == Tag.CUE else tag
            # Punctuation may go with either side.
            tags = {own} if text[0].isalnum() else {own, Tag.ASIDE, Tag.CUE}
            words.append(Word(text, frozenset(tags), undoes, joins, resumes))
            joins = False
    return Message(words, any(Tag.REFUSED in word.tags for word in words))


@cache
def sentences() -> list[Message]:
    """Messages of which only the whole is labelled, so that each word may have any of several tags."""
    with (FOLDER / "sentences.csv").open(encoding="utf-8", newline="") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    kinds = {
        "refusal": {Tag.ASIDE, Tag.CUE, Tag.REFUSED},
        "request": {Tag.ASIDE, Tag.ASKED},
        "requests": {Tag.ASKED},
        "chatter": {Tag.ASIDE, Tag.DONE},
        "courtesies": {Tag.ASIDE, Tag.DONE},
        "fragments": {Tag.ASIDE, Tag.ASKED, Tag.CUE},
        "replies": {Tag.ASIDE, Tag.CUE, Tag.YES},
    }
    rows = rows * 3 + [(text, kind) for kind in list(kinds)[2:] for text in generic(kind)]
    return [
        Message([Word(word, frozenset(kinds[kind])) for word in WORD.findall(text)], kind == "refusal")
        for text, kind in rows
        if WORD.search(text)
    ]


def messages(rng: random.Random) -> Iterator[Message]:
    """Endless random messages."""
    while True:
        [language] = rng.choices([*LANGUAGES, None], [*LANGUAGES.values(), SENTENCES])
        message = parsed(expanded(language, "message", rng)) if language else rng.choice(sentences())
        if language == "en" and rng.random() < PADDED:
            before, after = (parsed(" ".join(rng.sample(generic("chatter"), rng.randrange(3)))) for _ in "ab")
            message = message._replace(words=before.words + message.words + after.words)
        yield message


def plain_requests(rng: random.Random) -> Iterator[Message]:
    """Endless ordinary requests, few of which have a negation."""
    while True:
        [language] = rng.choices([*LANGUAGES, None], [*LANGUAGES.values(), SENTENCES])
        if language:
            yield parsed(expanded(language, "plain", rng))
        else:
            yield Message(
                [
                    Word(word, frozenset({Tag.ASKED}))
                    for word in WORD.findall(rng.choice(generic("requests")))
                ],
                False,
            )


def jumbles(rng: random.Random, common: list[str]) -> Iterator[Message]:
    """Endless scraps of plain requests among common words. They teach that an unfamiliar wording refuses nothing."""
    requests, tags = plain_requests(rng), frozenset({Tag.ASIDE, Tag.ASKED})

    def any_word() -> Word:
        return Word(common[int(len(common) * rng.random() ** 3)], tags, False, resumes=False)

    while True:
        if rng.random() < KEYWORDS:
            yield Message([any_word() for _ in range(rng.randint(1, 3))], False)
        words = []
        for request in islice(requests, rng.randint(1, 4)):
            start = rng.randrange(len(request.words)) if words else 0
            for word in request.words[start : start + rng.randint(2, 8)]:
                if rng.random() < 0.2:
                    words.append(any_word())
                elif not word.undoes and not word.resumes:
                    words.append(word._replace(tags=tags, joins=None))
        if words:
            yield Message(words, False)


if __name__ == "__main__":
    for language in LANGUAGES:
        for seed in range(20):
            print(expanded(language, "message", random.Random(seed)))
