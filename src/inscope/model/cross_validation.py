"""Scoring messages as if the model did not hold them: each fold of them by an index that lacks it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inscope.data.words import message_key
from inscope.model.encoder import Encoder
from inscope.model.index import Index
from inscope.model.message_scores import MessageScores, score_messages
from inscope.model.messages import Messages, read_messages
from inscope.scoring.features import OUTSIDE, Ints

MIN_FOLDS, MAX_FOLDS = 4, 20
REFITTED_ROWS = 8000  # in all folds together. More folds are truer to the whole model, but each costs a fit


class Fold(NamedTuple):
    positions: Ints  # of its messages among all
    messages: Messages
    fitted: Index  # on the examples outside the fold


def cross_validate(folds: Iterable[Fold], intents: Sequence[str], count: int) -> MessageScores:
    """The out-of-fold scores of `count` messages, with the intents numbered as given.

    A message in no fold, and an intent that a fold's index lacks, score −inf. No neighbours are given.
    """
    numbers = {intent: number for number, intent in enumerate(intents)}
    scores = MessageScores(
        in_scope=np.full(count, -np.inf, np.float32),
        intents=np.full((count, len(intents)), -np.inf, np.float32),
        best=np.full(count, OUTSIDE, np.intp),
        reasons=["no_label"] * count,
        nearest=[[] for _ in range(count)],
    )
    for positions, messages, index in folds:
        own = score_messages(index, messages)
        # OUTSIDE indexes the last.
        known = np.array([*(numbers[intent] for intent in index.intents), OUTSIDE])
        scores.in_scope[positions], scores.best[positions] = own.in_scope, known[own.best]
        scores.intents[np.ix_(positions, known[:-1])] = own.intents
        for position, reason in zip(positions, own.reasons, strict=True):
            scores.reasons[position] = reason
    return scores


class CrossFitted(NamedTuple):
    scores: MessageScores
    fair: NDArray[np.bool_]  # false if the message is unscorable, or its intent could not do without it


def cross_fitted(encoder: Encoder, index: Index, texts: Sequence[str]) -> CrossFitted:
    """Score texts that may be among the model's examples, each fold with those examples removed."""
    folds, fair = folds_without(encoder, index, texts)
    return CrossFitted(cross_validate(folds, index.intents, len(texts)), fair)


def folds_without(
    encoder: Encoder, index: Index, texts: Sequence[str]
) -> tuple[list[Fold], NDArray[np.bool_]]:
    """The texts in folds, each with an index that lacks it, and which of the texts that is fair to."""
    bank, messages = index.bank, read_messages(encoder, texts)
    fair = np.array([reason is None for reason in messages.unscorable], bool)
    rows_of_key = defaultdict(list)
    for row, key in enumerate(index.keys.tolist()):
        rows_of_key[key].append(row)
    holders = [rows_of_key[message_key(text)] for text in texts]
    count = min(max(REFITTED_ROWS // len(bank.labels), MIN_FOLDS), MAX_FOLDS)

    def folds() -> Iterator[Fold]:
        for first in range(min(count, len(texts))):
            fold = np.arange(first, len(texts), count)
            held = {row for message in fold for row in holders[message]}
            left = set(np.delete(bank.labels, list(held)).tolist())
            needed = {row for row in held if bank.labels[row] < bank.intents and bank.labels[row] not in left}
            fair[fold] &= np.array([needed.isdisjoint(holders[message]) for message in fold], bool)
            yield Fold(fold, messages[fold], index.edited(held - needed) if held - needed else index)

    return list(folds()), fair
