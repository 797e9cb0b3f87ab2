"""Choosing the graph to ship: int8 where it answers as fp32 does."""

from collections.abc import Sequence

import numpy as np
import onnx

from inscope.errors import warn
from inscope.model.encoder import OnnxEncoder
from inscope.model.tokenizer import Tokenizer
from inscope.scoring.features import Features, unit
from inscope.training.onnx.quantise import quantise

SAMPLE = 64
MIN_MEAN_COSINE = 0.99
MAX_BATCH_DRIFT = 1e-4


def quantise_if_accurate(model: onnx.ModelProto, tokenizer: Tokenizer, texts: Sequence[str]) -> OnnxEncoder:
    """Quantise the model, unless on a sample of the texts that moves it or ties it to batch mates."""
    sample = tokenizer(texts[:: max(1, len(texts) // SAMPLE)])
    exact = model.SerializeToString()
    expected = unit(OnnxEncoder(exact, tokenizer)(sample).embeddings)

    quantise(model)
    small = OnnxEncoder(model.SerializeToString(), tokenizer)
    together = unit(small(sample).embeddings)
    alone = unit(Features.join([small([tokens]) for tokens in sample]).embeddings)

    cosine = (together * expected).sum(axis=1).mean()
    drift = np.linalg.norm(together - alone, axis=1).max()
    if cosine >= MIN_MEAN_COSINE and drift <= MAX_BATCH_DRIFT:
        return small
    warn(
        f"int8 changes this encoder too much (mean cosine to fp32 {cosine:.3f}, drift between batches "
        f"{drift:.1e}), so the model stays in fp32, which is larger and slower."
    )
    return OnnxEncoder(exact, tokenizer)
