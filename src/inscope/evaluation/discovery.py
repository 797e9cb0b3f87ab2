"""What customers ask about that a model rejects."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from inscope._utils import Progress, reported_blocks
from inscope.data import Dataset, Example, text_key
from inscope.evaluation.clustering import groups_in
from inscope.evaluation.naming import names_for
from inscope.model.decision import screen
from inscope.model.encoder import BLOCK_SIZE
from inscope.model.state import ModelState
from inscope.scoring.features import Floats, Ints, unit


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
        rows = {text_key(t): Example(t.strip(), c.name) for c in self.clusters for t in c.texts}
        return Dataset(tuple(rows.values()))


def discovery_of(state: ModelState, messages: Iterable[str], min_size: int, progress: Progress) -> Discovery:
    copies = Counter(messages)
    texts = sorted(text for text in copies if isinstance(screen(state.encoder.tokenizer, text), list))
    unscorable = copies.total() - sum(copies[text] for text in texts)
    rejected, embeddings, candidates = _rejected(state, texts, progress)
    clusters = []
    if rejected:
        # A message counts once for the shape of the clusters, and with all its copies for their size.
        spellings = defaultdict(list)
        for row, text in enumerate(rejected):
            spellings[text_key(text)].append(row)
        distinct = list(spellings.values())
        for group in groups_in(embeddings[[rows[0] for rows in distinct]], unit(state.index.bank.vectors)):
            rows = [row for place in group for row in distinct[place]]
            members = [rejected[row] for row in rows for _ in range(copies[rejected[row]])]
            if len(members) >= min_size:
                clusters.append((state.index.labels[np.bincount(candidates[rows]).argmax()], members))
    clusters.sort(key=lambda cluster: -len(cluster[1]))
    names = names_for([set(members) for _, members in clusters], state.index.labels)
    return Discovery(
        messages=copies.total(),
        rejected=unscorable + sum(copies[text] for text in rejected),
        clusters=[Cluster(name, *cluster) for name, cluster in zip(names, clusters, strict=True)],
    )


def _rejected(state: ModelState, texts: Sequence[str], progress: Progress) -> tuple[list[str], Floats, Ints]:
    """The texts that the model rejects, their embeddings (half precision, for memory) and best candidates."""
    rejected: list[str] = []
    embeddings = [np.empty((0, state.index.bank.stored.shape[1]), np.float16)]
    candidates = [np.empty(0, int)]
    for block in reported_blocks(texts, BLOCK_SIZE, "Reading messages", progress):
        features = state.encoder.encode(block)
        scores = state.index.score(features)
        rows = np.flatnonzero(scores.in_scope < state.calibration.threshold)
        rejected += [block[row] for row in rows.tolist()]
        embeddings.append(unit(features.embeddings[rows]).astype(np.float16))
        candidates.append(scores.intents[rows].argmax(axis=1))
    return rejected, np.concatenate(embeddings), np.concatenate(candidates)
