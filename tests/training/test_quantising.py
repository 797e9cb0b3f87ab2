import numpy as np
import onnx
import onnxruntime
import pytest
import tiny
from onnx import numpy_helper

from inscope.training.onnx import accuracy as shipping
from inscope.training.onnx.quantise import quantise

RNG = np.random.default_rng(0)
TABLE, WEIGHTS = RNG.normal(size=(9, 64)).astype(np.float32), RNG.normal(size=(64, 16)).astype(np.float32)
TABLE[0], TABLE[1] = 0, 1000 * TABLE[1]  # a dead token and an outlier


def quantised(opset):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> g (int64[n, t] ids) => (float[n, t, 16] out)'
        "{ vectors = Gather(table, ids)  out = MatMul(vectors, weights) }"
    )
    model.graph.initializer.extend(
        [numpy_helper.from_array(TABLE, "table"), numpy_helper.from_array(WEIGHTS, "weights")]
    )
    quantise(model)
    assert all(
        len(tensor.dims) < 2 or tensor.dims[1] == 1 or tensor.data_type == onnx.TensorProto.INT8
        for tensor in model.graph.initializer
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda ids: session.run(None, {"ids": np.array(ids)})[0]


@pytest.mark.parametrize("opset", [11, 18])
def test_each_token_is_rounded_on_its_own_scale(opset):
    run, exact = quantised(opset), TABLE @ WEIGHTS
    errors = np.linalg.norm(run([range(9)])[0] - exact, axis=1)
    assert (errors <= 0.03 * np.linalg.norm(exact, axis=1)).all()
    assert np.array_equal(run([[2, 3], [0, 1]])[0], run([[2, 3]])[0])


def test_a_model_that_int8_would_change_stays_in_fp32(encoder, monkeypatch):
    monkeypatch.setattr(shipping, "MIN_MEAN_COSINE", 1)
    kept, [warning] = tiny.with_warnings(tiny.train, encoder, settings={"max_steps": 1})
    assert "stays in fp32" in warning
    assert kept.threshold == tiny.train(encoder, settings={"max_steps": 1, "quantise": False}).threshold
