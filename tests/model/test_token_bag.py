"""A set share of every cosine comes from the tokens that two texts have in common."""

import hotel
import numpy as np
import pytest
import words

from inscope.model.encoder import OnnxEncoder
from inscope.scoring.features import unit
from inscope.scoring.scorers import kernel


@pytest.mark.parametrize(
    ("other", "shared"),
    [("pin card lost my", 1), ("my my lost card card pin", 1), ("my lost savings today", 0.5), ("snow", 0)],
)
def test_the_cosine_mixes_the_embeddings_and_the_shared_tokens(model, other, shared):
    """Order and repeats do not count, nor do [CLS] and [SEP], which every text has."""
    graph, reader, texts = model.state.encoder.graph, model.state.encoder.reader, ["my lost card pin", other]
    cosine = np.vecdot(*unit(OnnxEncoder(graph, reader).encode(texts).embeddings))
    first, second = OnnxEncoder(graph, reader, token_bag=0.25).encode(texts).embeddings
    assert first @ second == pytest.approx(0.75 * cosine + 0.25 * shared, abs=1e-6)
    assert first @ first == pytest.approx(1)


def test_a_model_keeps_apart_words_that_its_encoder_blurs(bag):
    def cosine(weight):
        first, second = unit(
            words.train(bag, token_bag=weight).state.encoder.encode(["rain", "snow"]).embeddings
        )
        return first @ second

    assert cosine(0.4) == pytest.approx(0.6 * cosine(0), abs=1e-5) and cosine(0) > 0.5


def test_a_bot_with_plenty_of_examples_has_no_bag(english, reception, monkeypatch):
    monkeypatch.setattr(kernel, "PLENTY_IN_ALL", (10, 20))
    monkeypatch.setattr(kernel, "PLENTY_FOR_AN_INTENT", (2, 4))
    assert (reception.state.encoder.token_bag, hotel.train(english).state.encoder.token_bag) == (0.3, 0)
