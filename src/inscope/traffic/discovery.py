"""Discovering new intents: clustering the messages that a model rejects, and naming the clusters."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from inscope._utils import Progress, reported_blocks
from inscope.data import Dataset, Example, text_key
from inscope.data.dataset import OUT_OF_SCOPE_LABEL
from inscope.model.decision import decide
from inscope.model.encoder import BLOCK_SIZE
from inscope.model.message_scores import score_messages
from inscope.model.messages import read_messages
from inscope.model.state import ModelState
from inscope.scoring.features import OUTSIDE, Floats, Ints, unit
from inscope.traffic.clustering import cluster_embeddings

MAX_NAME_WORDS, MAX_WORD_LENGTH = 3, 20


@dataclass(frozen=True)
class Cluster:
    name: str
    nearest_intent: str  # the best candidate of most of its messages
    texts: list[str]  # every member, repeats too, the most typical first


@dataclass(frozen=True)
class Discovery:
    messages: int
    rejected: int
    clusters: list[Cluster]  # the largest first

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_dataset(self) -> Dataset:
        """Each clustered message once, labelled with its cluster's name."""
        rows = {text_key(t): Example(t.strip(), c.name, traffic=True) for c in self.clusters for t in c.texts}
        return Dataset(tuple(rows.values()))


def discovery_of(state: ModelState, messages: Iterable[str], min_size: int, progress: Progress) -> Discovery:
    copies = Counter(messages)
    unscorable, rejected, embeddings, candidates = _rejected(state, sorted(copies), progress)
    clusters = []
    if rejected:
        # A message counts once for the shape of the clusters, and with all its copies for their size.
        spellings = defaultdict(list)
        for row, text in enumerate(rejected):
            spellings[text_key(text)].append(row)
        distinct = list(spellings.values())
        for group in cluster_embeddings(
            embeddings[[rows[0] for rows in distinct]], unit(state.index.bank.vectors)
        ):
            rows = [row for place in group for row in distinct[place]]
            members = [rejected[row] for row in rows for _ in range(copies[rejected[row]])]
            if len(members) >= min_size:
                clusters.append((state.index.labels[np.bincount(candidates[rows]).argmax()], members))
    clusters.sort(key=lambda cluster: -len(cluster[1]))
    names = names_for([set(members) for _, members in clusters], state.index.labels)
    return Discovery(
        messages=copies.total(),
        rejected=sum(copies[text] for text in (*unscorable, *rejected)),
        clusters=[Cluster(name, *cluster) for name, cluster in zip(names, clusters, strict=True)],
    )


def _rejected(
    state: ModelState, texts: Sequence[str], progress: Progress
) -> tuple[list[str], list[str], Floats, Ints]:
    """The unscorable texts, and the other rejected ones with their embeddings and best candidates."""
    unscorable: list[str] = []
    rejected: list[str] = []
    embeddings = [np.empty((0, state.index.bank.runs.shape[1]), np.float16)]  # half precision saves memory
    candidates = [np.empty(0, int)]
    for block in reported_blocks(texts, BLOCK_SIZE, "Reading messages", progress):
        messages = read_messages(state.encoder, block)
        unscorable += compress(block, messages.unscorable)
        scores = score_messages(state.index, messages)
        messages = messages.wholes()
        # A message that the model is only unsure of lies near its intents, so it suggests no new one.
        answers = decide(scores, replace(state.calibration, error_budget=None))
        rows = np.flatnonzero(answers[messages.owners] == OUTSIDE)
        if len(rows):
            rejected += [block[owner] for owner in messages.owners[rows]]
            embeddings.append(unit(messages.features.embeddings[rows]).astype(np.float16))
            candidates.append(scores.intents[messages.owners[rows]].argmax(axis=1))
    return unscorable, rejected, np.concatenate(embeddings), np.concatenate(candidates)


def names_for(clusters: Sequence[Collection[str]], taken: Collection[str]) -> list[str]:
    """Each cluster's most distinctive words: those in many of its messages and in few other clusters.

    No name is in `taken` or means out of scope, or adding the cluster would silently join it to that label.
    """
    counts = [Counter(word for text in texts for word in _words(text)) for texts in clusters]
    cluster_frequency = Counter(word for count in counts for word in count)
    names: dict[str, None] = {}
    for count in counts:
        shared = {word: uses for word, uses in count.items() if uses > 1} or count
        weights = {
            word: uses * math.log(1 + len(clusters) / cluster_frequency[word])
            for word, uses in shared.items()
        }
        ranked = sorted(weights, key=lambda word: (-weights[word], word))[:MAX_NAME_WORDS]
        name = stem = "_".join(ranked) or "cluster"
        number = 1
        while name in names or name in taken or OUT_OF_SCOPE_LABEL.fullmatch(name):
            number += 1
            name = f"{stem}_{number}"
        names[name] = None
    return list(names)


def _words(text: str) -> set[str]:
    """The text's words, without numbers. English stop words are dropped unless nothing else is left."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    # Marks count as letters: \w would cut Devanagari or Thai words apart at every vowel sign.
    spaced = "".join(c if unicodedata.category(c)[0] in "LM" else " " for c in text_key(text))
    words = {word[:MAX_WORD_LENGTH] for word in spaced.split()}
    return {word for word in words - ENGLISH_STOP_WORDS if len(word) > 1} or words
