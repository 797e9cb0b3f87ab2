"""What generic texts tell about a bank: what is near an intent without being it, and which intents are small talk."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inscope.scoring.bank import Bank

MAX_BACKGROUND = 600
MAX_COSINE = 0.5  # a generic text that is nearer than this to an example may mean the same
MIN_PLEASANTRY_COSINE = 0.7  # an example that is this near to a pleasantry is one
MIN_PLEASANTRIES = 3  # that must be so near. Tuning can draw a stray one into any intent
MIN_SMALL_TALK_SHARE = 0.5  # of an intent's examples


class GenericEmbeddings(NamedTuple):
    """The int8 embeddings of generic texts."""

    pleasantries: NDArray[np.int8]  # greetings, thanks and short replies
    others: NDArray[np.int8]


def with_background(bank: Bank, generic: GenericEmbeddings) -> Bank:
    """Keep the generic texts that are most easily taken for an intent. The bot's own examples displace them."""
    vectors = np.concatenate(generic)
    blocks = bank.search_in_blocks(vectors)
    cosines = np.concatenate([matches.best_of_each_intent().max(axis=1) for matches in blocks])
    order = np.argsort(-cosines, kind="stable")
    return bank.with_background(vectors[order[cosines[order] < MAX_COSINE][:MAX_BACKGROUND]])


def small_talk(bank: Bank, generic: GenericEmbeddings) -> list[int]:
    """The intents, such as a greeting or "yes", most of whose examples are pleasantries.

    An unusual greeting is far from every listed pleasantry, but still nearer to one than to any other generic text.
    """
    nearest, other = np.full((2, len(bank.distinct)), -1, np.float32)
    near = np.zeros(bank.intents, np.intp)
    for matches in bank.search_in_blocks(generic.pleasantries):
        nearest = np.maximum(nearest, matches.distinct.max(axis=0))
        near += (matches.best_of_each_intent() >= MIN_PLEASANTRY_COSINE).sum(axis=0)
    for matches in bank.search_in_blocks(generic.others):
        other = np.maximum(other, matches.distinct.max(axis=0))
    pleasant = (nearest >= other.clip(MAX_COSINE, MIN_PLEASANTRY_COSINE))[bank.run_of_row]
    several = near >= MIN_PLEASANTRIES
    shares = np.bincount(bank.labels, pleasant) / np.bincount(bank.labels)
    return np.flatnonzero(several & (shares[: bank.intents] >= MIN_SMALL_TALK_SHARE)).tolist()
