"""Grouping the embeddings of rejected messages by topic, with no number of groups given."""

import numpy as np

from inscope.scoring.features import Floats, Ints, unit

MOST_COMPARED = 5000  # all pairs of these are held at once
ROWS_AT_ONCE = 2000
NEIGHBOURS = 4  # a message among them
WHITENING_FLOOR = 0.005  # of the total variance
SMOOTHINGS = 3
KNOT_DISTANCE, LEAST_JOINING_COSINE = 0.15, 0.4
# By the number of rows: the more, the finer a topic splits into knots.
MERGE_DISTANCES = [500, 2500], [0.1, 0.3]


def groups_in(embeddings: Floats, bank: Floats) -> list[Ints]:
    """The rows of each group, the most typical first. Both arguments are (rows, width), of unit length.

    A sample is clustered. Every other row joins its nearest sampled one, or stays alone.
    """
    shuffled = np.random.default_rng(0).permutation(len(embeddings))
    sampled, rest = np.sort(shuffled[:MOST_COMPARED]), shuffled[MOST_COMPARED:]
    centre = (bank.mean(axis=0) + embeddings.mean(axis=0, dtype=np.float32)) / 2
    whitening = _whitening(bank)
    centred = embeddings[sampled] - centre
    whitened = unit(centred @ whitening)

    # Tight knots keep neighbouring topics apart; merging then reunites the knots of one large topic.
    knots = _linked(_smoothed(whitened), KNOT_DISTANCE)
    centroids = np.stack([unit(centred[rows]).mean(axis=0) for rows in _members(knots)])
    labels = len(embeddings) + np.arange(len(embeddings))
    labels[sampled] = _linked(centroids, float(np.interp(len(sampled), *MERGE_DISTANCES)))[knots]

    for start in range(0, len(rest), ROWS_AT_ONCE):
        rows = rest[start : start + ROWS_AT_ONCE]
        cosines = unit((embeddings[rows] - centre) @ whitening) @ whitened.T
        near = cosines.max(axis=1) >= LEAST_JOINING_COSINE
        labels[rows[near]] = labels[sampled[cosines.argmax(axis=1)[near]]]
    return [rows[_by_typicality(embeddings[rows].astype(np.float32))] for rows in _members(labels)]


def _whitening(bank: Floats) -> Floats:
    """Damps the directions that tell known intents apart. Tuning inflates them, and they hide new topics."""
    centred = bank - bank.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(bank))
    return directions / np.sqrt(variances.clip(min=0) + max(WHITENING_FLOOR * variances.sum(), 1e-9))


def _smoothed(vectors: Floats) -> Floats:
    """Each vector moved towards its nearest neighbours, which cancels wording and keeps the topic."""
    count = min(NEIGHBOURS, len(vectors))
    for _ in range(SMOOTHINGS):
        cosines = vectors @ vectors.T
        nearest = np.argpartition(cosines, -count)[:, -count:]
        weights = np.take_along_axis(cosines, nearest, axis=1).clip(min=0)
        vectors = unit(np.einsum("rn,rnw->rw", weights, vectors[nearest]))
    return vectors


def _linked(vectors: Floats, distance: float) -> Ints:
    """Each row's label, from 0, under average linkage on cosine distance."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(vectors) == 1:
        return np.zeros(1, int)
    directions = unit(vectors)
    distances = squareform((1 - directions @ directions.T).clip(min=0), checks=False)
    return fcluster(linkage(distances, "average"), distance, "distance") - 1


def _members(labels: Ints) -> list[Ints]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _by_typicality(vectors: Floats) -> Ints:
    return np.argsort(-vectors @ vectors.mean(axis=0), kind="stable")
