"""A model's examples, and its scorer fitted on them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inscope.data import Example
from inscope.data.dataset import DESCRIPTION
from inscope.data.words import message_key
from inscope.model.settings import DecisionSettings
from inscope.scoring.background import GenericEmbeddings, small_talk, with_background
from inscope.scoring.bank import SAME, Bank, Matches, as_int8, condensed
from inscope.scoring.bank import Nearest as Nearest
from inscope.scoring.features import OUTSIDE, Features, Floats, Ints
from inscope.scoring.products import Cosines, cosines
from inscope.scoring.scorers import SCORERS
from inscope.scoring.scorers.base import Fitted, Scores
from inscope.text.stance import UNKNOWN_STANCE, Stance, stance_of_example

UNKNOWN_KEY = 0  # of an example whose text was gone before its key could be taken


class Row(NamedTuple):
    """One example, as the bank holds it."""

    example: Example
    vector: Floats
    key: int
    stance: int


def rows_of(examples: Sequence[Example], embeddings: Floats) -> list[Row]:
    keys = [message_key(example.text) for example in examples]
    stances = list(map(_stance_of, examples))
    return list(map(Row, examples, as_int8(embeddings).astype(np.float32), keys, stances))


def _stance_of(example: Example) -> Stance:
    return UNKNOWN_STANCE if example.source == DESCRIPTION else stance_of_example(example.text)


@dataclass(frozen=True)
class Index:
    labels: list[str]  # the intents, then the labels of out-of-scope examples
    # The rows' texts. One from traffic is None, and so is the list if none is kept.
    texts: list[str | None] | None
    keys: Ints  # each row's `message_key`, by which the model knows a message without its text
    stances: Ints  # each row's `Stance`
    bank: Bank
    scorer: str
    fitted: Fitted
    generic: GenericEmbeddings | None = None  # kept whole, so that an edit can choose the background again
    small_talk: list[int] = field(default_factory=list)  # intents that only a whole message can have
    settings: DecisionSettings = field(default_factory=DecisionSettings)

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        features: Features,
        scorer: str,
        generic: GenericEmbeddings | None = None,
        max_vectors: int | None = None,
        keys: Sequence[int] | None = None,
        stances: Sequence[int] | None = None,
    ) -> "Index":
        """With `max_vectors`, an editable scorer's in-scope examples share about that many vectors.

        The examples' `keys` and `stances` are taken from their texts unless given. The texts of traffic are not kept.
        """
        names = sorted({(example.out_of_scope, example.intent) for example in examples})
        numbers = {name: number for number, name in enumerate(names)}
        labels = np.array([numbers[example.out_of_scope, example.intent] for example in examples], np.int32)
        order = np.argsort(labels, kind="stable")
        intents = sum(not out_of_scope for out_of_scope, _ in names)
        bank = Bank(as_int8(features.embeddings)[order], labels[order], intents)
        if max_vectors and SCORERS[scorer].editable:
            places, bank = condensed(bank, max_vectors)
            order = order[places]
        if generic and SCORERS[scorer].learn_from_bank:
            bank = with_background(bank, generic)
        return cls(
            labels=[label for _, label in names],
            texts=[None if examples[row].traffic else examples[row].text for row in order],
            bank=bank,
            scorer=scorer,
            fitted=SCORERS[scorer].fit(features, labels, bank),
            keys=np.array(keys or [message_key(example.text) for example in examples], np.int64)[order],
            stances=np.array(
                [stances[row] if stances else _stance_of(examples[row]) for row in order], np.int8
            ),
            generic=generic,
            small_talk=small_talk(bank, generic) if generic else [],
        )

    def edited(self, removed: Collection[int], added: Sequence[Row] = ()) -> "Index":
        """The index fitted again without these rows of its bank, and with new ones."""
        rows = [*(row for place, row in enumerate(self.rows()) if place not in removed), *added]
        rows.sort(key=lambda row: (row.example.out_of_scope, row.example.intent))  # the bank's order
        examples, vectors, keys, stances = zip(*rows, strict=True)
        features = Features(np.array(vectors, np.float16))  # half the memory, and exact for int8 values
        index = Index.fit(examples, features, self.scorer, self.generic, None, keys, stances)
        return replace(index, texts=self.texts and index.texts, settings=self.settings)

    @property
    def intents(self) -> list[str]:
        return self.labels[: self.bank.intents]

    def holds(self, texts: Iterable[str]) -> list[bool]:
        """Whether each text is one of the examples, but for case, spacing and punctuation."""
        held = set(self.keys.tolist())
        return [message_key(text) in held for text in texts]

    def nearest_with(self, stance: Stance, intent: int, embedding: Floats) -> float:
        """The cosine to the nearest of an intent's examples that have this stance, or −inf if none has."""
        start, end = self.bank.starts[intent : intent + 2]
        rows = start + np.flatnonzero(self.stances[start:end] & stance == stance)
        if not len(rows):
            return -np.inf
        return float(cosines(embedding[None], self.bank[rows]).max())

    def only_undoes(self, intent: int) -> bool:
        """Whether an intent is for ending something: many of its examples undo or refuse, and none resumes."""
        stances = self.stances[slice(*self.bank.starts[intent : intent + 2])]
        undoing = int(np.count_nonzero(stances & (Stance.UNDOES | Stance.REFUSES)))
        return undoing >= self.settings.min_undoing_share * len(stances) and not any(stances & Stance.RESUMES)

    def are_pleasantries(self, embeddings: Floats) -> NDArray[np.bool_]:
        """Which texts are greetings, thanks or short replies, whether or not the bot has an intent for those."""
        if self._pleasantries is None or not len(embeddings):
            return np.zeros(len(embeddings), bool)
        near = self._pleasantries(embeddings) >= self.settings.min_pleasantry_cosine
        return near.sum(axis=1) >= self.settings.min_pleasantries

    @cached_property
    def _pleasantries(self) -> Cosines | None:
        return Cosines(self.generic.pleasantries) if self.generic else None

    @cached_property
    def generic_cosines(self) -> Cosines | None:
        """To the pleasantries, and then to the other generic texts."""
        return Cosines(np.concatenate(self.generic)) if self.generic else None

    def numbers(self, examples: Iterable[Example]) -> Ints:
        """Where each example's intent stands among the model's, or OUTSIDE if it is none of them."""
        places = {intent: place for place, intent in enumerate(self.intents)}
        return np.array(
            [OUTSIDE if e.out_of_scope else places.get(e.intent, OUTSIDE) for e in examples], np.intp
        )

    def examples(self) -> list[Example]:
        """The bank's rows. One whose text the model lacks has an empty text, and counts as traffic."""
        texts = self.texts or [None] * len(self.bank.labels)
        return [
            Example(text or "", self.labels[label], label >= self.bank.intents, traffic=text is None)
            for text, label in zip(texts, self.bank.labels.tolist(), strict=True)
        ]

    def rows(self) -> list[Row]:
        runs = list(self.bank.runs.astype(np.float32))
        vectors = (runs[run] for run in self.bank.run_of_row.tolist())
        return list(map(Row, self.examples(), vectors, self.keys.tolist(), self.stances.tolist()))

    def score(self, features: Features, neighbours: int = 1) -> tuple[Scores, list[Nearest]]:
        """Each text's scores and nearest examples. It works in blocks, so that no all-pairs matrix is held."""
        count, size = len(features.embeddings), self.bank.block_size
        if not count:
            return Scores(np.empty(0, np.float32), np.empty((0, self.bank.intents), np.float32)), []
        if count > size:
            blocks = (features[start : start + size] for start in range(0, count, size))
            scores, nearest = zip(*(self.score(block, neighbours) for block in blocks), strict=True)
            return Scores(*map(np.concatenate, zip(*scores, strict=True))), list(chain(*nearest))
        matches = self.bank.search(features.embeddings)
        scored = SCORERS[self.scorer].score(features, matches, self._prepared)
        if self.settings.boundary_weight and self.bank.has_out_of_scope:
            scored = scored._replace(in_scope=scored.in_scope - self._boundary_penalty(matches))
        return scored, matches.nearest(neighbours)

    @cached_property
    def _prepared(self) -> Any:
        return SCORERS[self.scorer].prepare(self.fitted)

    def _boundary_penalty(self, matches: Matches) -> Floats:
        """What each text loses for lying almost as near to an out-of-scope example as to a genuine one."""
        genuine = matches.best_of_each_intent().max(axis=1)
        intrusion = np.maximum(matches.best_out_of_scope() - genuine + self.settings.boundary_margin, 0)
        return np.where(genuine >= SAME, 0, self.settings.boundary_weight * intrusion)
