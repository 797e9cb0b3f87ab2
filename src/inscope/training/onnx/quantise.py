"""int8 matrix products whose result for a text does not depend on the rest of its batch.

ONNX Runtime's dynamic quantisation takes one scale from a whole batch. Here each token has its own.
"""

from functools import cache

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from inscope.scoring.features import Floats, Ints
from inscope.training.onnx.editing import Editor

MICROSOFT = "com.microsoft"
HEAD_SCOPE = "/head/"  # the head's nodes stay in fp32, since they are a tiny share of the compute
# Without VNNI, x86 adds pairs of products in 16 bits: 2 × 255 × 64 is the most that cannot saturate.
WEIGHT_LEVELS = 64
LEVELS = 127


def quantise(model: onnx.ModelProto) -> None:
    """Turn the encoder's weight matrices and embedding tables into int8, in place."""
    editor = Editor(model)
    matrices = {
        tensor.name: tensor
        for tensor in model.graph.initializer
        if len(tensor.dims) == 2 and tensor.data_type == TensorProto.FLOAT
    }
    step, zero = editor.constant(np.float32(1 / LEVELS)), editor.constant(np.uint8(128))

    @cache
    def weights(name: str) -> tuple[str, str]:
        integers, scales = _to_int8(numpy_helper.to_array(matrices[name]), WEIGHT_LEVELS, axis=0)
        return editor.constant(integers), editor.constant(scales[0])

    @cache
    def activations(name: str) -> tuple[str, str]:
        peaks = editor.reduce("ReduceMax", editor.node("Abs", name), axis=-1)
        # An all-zero token gives NaN here. That quantises to an arbitrary byte, which its scale of 0 cancels.
        return editor.node("QuantizeLinear", editor.node("Div", name, peaks), step, zero), peaks

    def multiply(node: onnx.NodeProto) -> None:
        (tokens, peaks), (matrix, scales) = activations(node.input[0]), weights(node.input[1])
        product = editor.node("MatMulIntegerToFloat", tokens, matrix, step, scales, zero, domain=MICROSOFT)
        editor.node("Mul", product, peaks, output=node.output[0])

    def look_up(node: onnx.NodeProto) -> None:
        table = _to_int8(numpy_helper.to_array(matrices[node.input[0]]), LEVELS, axis=1)
        rows, scales = (editor.node("Gather", editor.constant(part), node.input[1]) for part in table)
        editor.node("Mul", editor.node("Cast", rows, to=TensorProto.FLOAT), scales, output=node.output[0])

    for node in model.graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices and not node.name.startswith(HEAD_SCOPE):
            multiply(node)
        elif node.op_type == "Gather" and node.input[0] in matrices and not any(a.i for a in node.attribute):
            look_up(node)
        else:
            editor.nodes.append(node)
    editor.commit()
    if all(entry.domain != MICROSOFT for entry in model.opset_import):
        model.opset_import.append(helper.make_opsetid(MICROSOFT, 1))


def _to_int8(matrix: Floats, levels: int, axis: int) -> tuple[Ints, Floats]:
    scales = np.maximum(np.abs(matrix).max(axis, keepdims=True), 1e-12) / levels
    return np.rint(matrix / scales).astype(np.int8), scales
