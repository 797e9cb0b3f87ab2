"""Models made from tool descriptions, and follow-ups.

The figures are on the half of MetaTool's queries and of SGD's conversations whose (first) text has an odd CRC-32.
Settings are chosen on the other.
"""

import json
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bots import Run, read_cases
from quality import percents

import inscope
from inscope.research.bench import corpora


class Turn(NamedTuple):
    text: str
    intent: str | None
    previous: str | None = None


def is_reported(text: str) -> bool:
    return bool(zlib.crc32(text.encode()) % 2)


def ranking(model: inscope.Classifier, turns: list[Turn]) -> Iterator[tuple[str, bool]]:
    for turn, answer in zip(turns, model.predict_many((turn.text for turn in turns), top=5), strict=True):
        if turn.intent in model.intents:
            ranked = [each.intent for each in answer.candidates]
            yield from (("top-1", turn.intent in ranked[:1]), ("top-5", turn.intent in ranked))
        yield "genuine rejected" if turn.intent in model.intents else "others rejected", not answer.in_scope


def metatool(run: Run) -> dict:
    folder = run.data_dir / "metatool"
    turns = [
        Turn(row["text"], row["intent"])
        for row in read_cases(folder / "test.csv")
        if is_reported(row["text"])
    ]
    return percents(ranking(inscope.train(folder / "tools.json"), turns))


def sgd(run: Run, training_file: str) -> dict:
    """A turn's `previous` is the true intent of the user's turn before. CLINC150's out-of-scope rows get any."""
    folder, turns, rng = run.data_dir / "sgd", defaultdict(list), random.Random(0)
    model = inscope.train(folder / training_file)
    for line in (folder / "conversations.jsonl").read_text(encoding="utf-8").splitlines():
        said, previous = [turn for turn in json.loads(line)["turns"] if turn["role"] == "user"], None
        for turn in said if is_reported(said[0]["content"]) else ():
            turns[turn["kind"]].append(Turn(turn["content"], turn["intent"], previous))
            previous = turn["intent"]
    unrelated = (row.text for row in corpora.clinc150(run.data_dir).test if row.out_of_scope)
    turns["unrelated"] = [Turn(text, None, rng.choice(model.intents)) for text in unrelated]
    return percents(
        (f"{kind} {way}", model.predict(turn.text, previous=previous).intent == turn.intent)
        for kind in ("request", "follow-up", "unrelated")
        for turn in turns[kind]
        for way, previous in (("without", None), ("with", turn.previous))
    )
