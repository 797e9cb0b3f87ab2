"""The products on ONNX Runtime are exact, or at least the same in any batch."""

import pickle

import numpy as np
import pytest

from inscope.scoring.bank import as_int8
from inscope.scoring.features import unit
from inscope.scoring.products import QUERY_LENGTH, Cosines, Product, cosines


@pytest.mark.parametrize("width", [1, 2, 11, 640, 1024])
def test_int8_cosines_are_those_of_whole_numbers(width):
    rng = np.random.default_rng(width)
    # Full vectors and one-hot queries give the largest terms, which would saturate 16 bits if any did.
    extremes = np.concatenate([np.ones((1, width)), np.eye(width)[:2], np.zeros((1, width))])
    queries = np.concatenate([extremes, -extremes, rng.normal(size=(70, width))], dtype=np.float32)
    vectors = as_int8(queries[:41])
    products = np.rint(QUERY_LENGTH * unit(queries)).astype(int) @ vectors.T.astype(int)
    lengths = QUERY_LENGTH * np.linalg.norm(vectors, axis=1).clip(min=1)

    found = Cosines(vectors)(queries)
    assert found == pytest.approx((products / lengths).clip(-1, 1), abs=3e-7)
    assert found.tolist() == cosines(queries, vectors).tolist()


@pytest.mark.parametrize("shape", [(3, 1), (700, 2), (1201, 28), (2101, 150)])
def test_a_product_does_not_depend_on_the_batch(shape):
    rng = np.random.default_rng(0)
    matrix, rows = rng.normal(size=shape).astype(np.float32), rng.random((37, shape[0]), np.float32)
    product = pickle.loads(pickle.dumps(Product(matrix)))
    together = product(rows)
    assert together == pytest.approx(rows @ matrix, abs=1e-3)
    for size in (1, 2, 5, 13):
        apart = np.concatenate([product(rows[start : start + size]) for start in range(0, len(rows), size)])
        assert apart.tolist() == together.tolist()
