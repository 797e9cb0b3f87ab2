"""Token ids → Features, from a table of one vector a token. No transformer runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from inscope._utils import Progress, reported_blocks, silent
from inscope.model.encoder import BLOCK_SIZE, POOLING, OnnxEncoder, with_token_bag
from inscope.scoring.features import Features, Floats, TokenVectors
from inscope.text.reader import Reader
from inscope.text.tokenizer import Tokens, equal_length_batches

STATIC = "static.safetensors"
BATCH_TOKENS = 2048
MIN_BATCH = 8  # fewer texts are quicker summed one by one
PAIR_MULTIPLIER = 1_000_003  # a prime beyond any vocabulary


@dataclass(frozen=True, eq=False)
class StaticEncoder:
    """A text's embedding is the sum of its tokens' vectors, whose lengths are their weights.

    They are whole numbers, which fp32 adds exactly, so an embedding is the same in any batch and on any CPU.
    """

    vectors: NDArray[np.int8]  # (vocabulary, width)
    reader: Reader
    token_bag: float = 0
    # In a model with a tagger: from the vectors of a token and its two neighbours to the token's tag scores.
    projection: Floats | None = None  # (3 × width, tags)
    bias: Floats | None = None  # (tags,)

    def __call__(self, sequences: Sequence[Tokens]) -> Features:
        sums: Floats = np.empty((len(sequences), self.vectors.shape[1]), np.float32)
        body = self.reader.tokenizer.body
        if len(sequences) < MIN_BATCH:
            for row, tokens in enumerate(sequences):
                np.add.reduce(self.vectors.take(tokens[body], 0), 0, np.float32, sums[row])
        else:
            for batch in equal_length_batches(sequences, BATCH_TOKENS):
                ids = np.array([sequences[row] for row in batch], np.intp)
                sums[batch] = np.add.reduce(self.vectors.take(ids.T[body], 0), 0, np.float32)
        if self.token_bag:
            sums = with_token_bag(sums, (_with_pairs(tokens[body]) for tokens in sequences), self.token_bag)
        projection, bias = self.projection, self.bias
        if projection is None or bias is None:
            return Features(sums)
        scored = (TokenVectors(ids, self._in_context(ids) @ projection + bias) for ids in sequences)
        return Features(sums, tokens=np.fromiter(scored, object))

    def _in_context(self, tokens: Tokens) -> Floats:
        """(tokens, 3 × width): each token's vector, between those of the tokens before and after it."""
        padded = np.zeros((len(tokens) + 2, self.vectors.shape[1]), np.float32)
        padded[1:-1] = self.vectors.take(tokens, 0)
        return np.concatenate([padded[:-2], padded[1:-1], padded[2:]], axis=1)

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> Features:
        blocks = reported_blocks(texts, BLOCK_SIZE, "Encoding", progress)
        return Features.join([self(self.reader(block)) for block in blocks])

    def reading_with(self, reader: Reader) -> "StaticEncoder":
        return replace(self, reader=reader)

    def with_token_vectors(self) -> "StaticEncoder":
        """A copy that gives the vectors which a tagger is fitted on."""
        width = 3 * self.vectors.shape[1]
        return self.projected(np.eye(width), np.zeros(width))

    def projected(self, projection: Floats, bias: Floats) -> "StaticEncoder":
        return replace(self, projection=projection.astype(np.float32), bias=bias.astype(np.float32))

    def files(self) -> dict[str, bytes]:
        arrays = {"vectors": self.vectors, "projection": self.projection, "bias": self.bias}
        held = {name: np.ascontiguousarray(array) for name, array in arrays.items() if array is not None}
        pooling = json.dumps({"token_bag": self.token_bag}).encode()
        return {STATIC: safetensors.numpy.save(held), POOLING: pooling} | self.reader.files()

    @staticmethod
    def from_files(files: Mapping[str, bytes]) -> "StaticEncoder":
        fields = safetensors.numpy.load(files[STATIC]) | json.loads(files[POOLING])
        return StaticEncoder(reader=Reader.from_files(files), **fields)


def _with_pairs(tokens: Tokens) -> set[int]:
    """The tokens and their bigrams. Without those, "don't return it, cancel it" would equal its opposite."""
    return {*tokens, *[PAIR_MULTIPLIER * first + second for first, second in pairwise(tokens)]}


EmbeddingEncoder = OnnxEncoder | StaticEncoder
"""Any encoder but a generative model's."""
