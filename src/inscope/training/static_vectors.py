"""Distilling an encoder into static token vectors, without torch.

As in model2vec, a token's vector starts as the teacher's embedding of that token alone, narrowed by PCA and weighted
by its frequency. Two ridge regressions then bring each text's sum of vectors towards the teacher's embedding of it.
"""

import json
import random
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import ridge_regression

from inscope._utils import Progress, reported_blocks
from inscope.data import Example
from inscope.data.dataset import as_words
from inscope.model.encoder import BLOCK_SIZE, OnnxEncoder
from inscope.scoring.features import Floats, unit
from inscope.text.generic import others, pleasantries
from inscope.text.tokenizer import Tokenizer, Tokens
from inscope.training.job import Job

SMOOTHING = 0.01  # a token with this frequency in the generic texts gets half the weight (Arora et al. 2017)
VOCABULARY_WEIGHT = 2  # in the PCA, where the examples and the generic texts have 1 each
MAX_EXAMPLES = 20_000
COPIES, DROPOUT = 3000, 0.3  # so many copies of examples, each without this share of its tokens
SHARED_RIDGE, TOKEN_RIDGE = 10, 3
MIN_NORM = 0.3  # of a text's sum, so that a text of common words does not outweigh the others
UNSEEN_WEIGHT = 0.9  # of a token that no example has


def static_vectors(
    job: Job, teacher: OnnxEncoder, examples: Sequence[Example], width: int
) -> NDArray[np.int8]:
    """At most `width` wide. The generic texts teach them where the teacher puts what is out of scope."""
    tokenizer, rng = teacher.reader.tokenizer, random.Random(job.seed)
    size = _vocabulary_size(tokenizer)
    names = sorted({as_words(example.intent) for example in examples if not example.out_of_scope})
    written = _bodies(teacher, [example.text for example in examples if not example.traffic] + names)
    own = written + _bodies(teacher, [example.text for example in examples if example.traffic])
    generic = _bodies(teacher, pleasantries() + others())
    sample = rng.sample(own, min(len(own), MAX_EXAMPLES))
    copies = [_with_dropout(rng.choice(own), rng) for _ in range(COPIES)]

    alone = _embed(teacher, [[token] for token in range(size)], "Embedding the vocabulary", job.progress)
    alone -= alone.mean(axis=0)  # in place, since a multilingual vocabulary's take hundreds of MB
    alone /= np.sqrt(np.vecdot(alone, alone)).clip(min=1e-12)[:, None]
    texts = [*generic, *sample, *copies]
    taught = _embed(teacher, texts, "Distilling", job.progress)
    of_generic, of_examples = taught[: len(generic)], taught[len(generic) : len(generic) + len(sample)]
    moments = _moments(of_examples) + _moments(of_generic) + VOCABULARY_WEIGHT * _moments(alone)
    basis = np.linalg.eigh(moments)[1][:, ::-1][:, :width]

    frequencies = _counts(generic, size).sum(axis=0) / sum(map(len, generic))
    alone *= (SMOOTHING / (SMOOTHING + frequencies))[:, None]
    targets = unit((taught - of_generic.mean(axis=0)) @ basis)
    # A token that only customers' messages have counts as unseen, since its vector would otherwise betray them.
    seen = sorted(set(chain(*written, *generic)))
    vectors = _fitted(alone, basis, _counts(texts, size), targets, seen)
    vectors[_counts(written, size).sum(axis=0) == 0] *= UNSEEN_WEIGHT
    return np.rint(127 * vectors / np.abs(vectors).max()).astype(np.int8)


def _fitted(alone: Floats, basis: Floats, counts: sparse.csr_array, targets: Floats, seen: Tokens) -> Floats:
    """(vocabulary, width). The first regression is a linear map of all tokens' vectors, so it carries over to
    those that no text has. The second moves each of the `seen` tokens by itself.
    """
    norms = np.linalg.norm(counts @ (alone @ basis), axis=1).clip(min=MIN_NORM)
    pooling = sparse.diags_array(1 / norms) @ counts
    pooled = pooling @ alone
    gram = pooled.T @ pooled + SHARED_RIDGE * np.eye(len(basis), dtype=np.float32)
    vectors = alone @ (basis + np.linalg.solve(gram, pooled.T @ (targets - pooled @ basis)))
    moves = ridge_regression(pooling[:, seen], targets - pooling @ vectors, TOKEN_RIDGE, solver="sparse_cg")
    vectors[seen] += moves.T
    return vectors


def _bodies(teacher: OnnxEncoder, texts: Sequence[str]) -> list[Tokens]:
    """The texts' own tokens, without the special ones. A blank text is left out."""
    reader = teacher.reader
    return [body for tokens in reader(texts) if (body := tokens[reader.tokenizer.body])]


def _with_dropout(tokens: Tokens, rng: random.Random) -> Tokens:
    return [token for token in tokens if rng.random() >= DROPOUT] or tokens


def _embed(teacher: OnnxEncoder, bodies: Sequence[Tokens], stage: str, progress: Progress) -> Floats:
    """The teacher's unit embeddings of texts that are given without their special tokens."""
    opening, closing = teacher.reader.tokenizer.opening, teacher.reader.tokenizer.closing
    blocks = reported_blocks(bodies, BLOCK_SIZE, stage, progress)
    passes = (teacher([opening + body + closing for body in block]) for block in blocks)
    return np.concatenate([unit(features.embeddings) for features in passes])


def _counts(texts: Sequence[Tokens], size: int) -> sparse.csr_array:
    """(texts, vocabulary): how often each text has each token."""
    rows = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, list(chain(*texts)))), shape=(len(texts), size))


def _moments(vectors: Floats) -> Floats:
    return vectors.T @ vectors / len(vectors)


def _vocabulary_size(tokenizer: Tokenizer) -> int:
    """A Unigram model lists its pieces in order, and the other kinds number them."""
    spec = json.loads(tokenizer.spec)
    pieces = spec["model"]["vocab"]
    numbers = pieces.values() if isinstance(pieces, dict) else range(len(pieces))
    return 1 + max(chain(numbers, (token["id"] for token in spec.get("added_tokens", ()))))
