"""Making a large bank quick to search: examples that are much alike share one vector."""

import warnings
from itertools import pairwise

import numpy as np

from inscope.scoring.bank import Bank
from inscope.scoring.features import Floats, Ints, unit

MIN_VECTORS_PER_INTENT = 5  # vectors an intent, however many intents there are


def condensed(bank: Bank, count: int) -> tuple[Ints, Bank]:
    """Replace the in-scope rows by about `count` k-means centres, of which each intent gets its share.

    Gives the rows' new order, with those of one centre together and its most typical first, and the new bank.
    """
    order, vectors = np.arange(len(bank.labels)), bank.vectors
    for start, end in pairwise(bank.starts.tolist()):
        share = max(MIN_VECTORS_PER_INTENT, (end - start) * count // int(bank.starts[-1]))
        if share < end - start:
            places, vectors[start:end] = _centres(unit(vectors[start:end]), share)
            order[start:end] = start + places
    return order, Bank.of(vectors, bank.labels, bank.intents)


def _centres(directions: Floats, count: int) -> tuple[Ints, Floats]:
    from sklearn.cluster import k_means
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct rows is fine
        centres, members, _ = k_means(directions, count, n_init=1, random_state=0)
    order = np.lexsort((-np.vecdot(directions, centres[members]), members))
    return order, centres[members[order]]
