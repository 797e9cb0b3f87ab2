"""Which tokens a text has, as a vector. Tuning blurs words that the examples lack; this keeps them apart."""

from collections.abc import Sequence

import numpy as np

from inscope.model.tokenizer import Tokenizer, Tokens
from inscope.scoring.features import Floats, unit

WIDTH = 256
MULTIPLIER = 2654435761  # Knuth's multiplicative hash


def with_token_bag(
    embeddings: Floats, sequences: Sequence[Tokens], tokenizer: Tokenizer, weight: float
) -> Floats:
    """Append hashed bags of tokens to the embeddings, so that they make up `weight` of every cosine."""
    bags = np.zeros((len(sequences), WIDTH), np.float32)
    for bag, tokens in zip(bags, sequences, strict=True):
        for token in set(tokenizer.split_special(tokens)[1]):
            sign, place = divmod((token * MULTIPLIER >> 16) % (2 * WIDTH), WIDTH)
            bag[place] += 1 - 2 * sign  # signs make collisions cancel on average
    return np.concatenate([(1 - weight) ** 0.5 * unit(embeddings), weight**0.5 * unit(bags)], axis=1)
