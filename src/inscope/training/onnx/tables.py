"""Embedding tables in 8 bits, or in 4 where they are very large. Each row has a scale of its own."""

import numpy as np
from onnx import TensorProto

from inscope.scoring.features import Floats
from inscope.training.onnx.editing import Editor

LEVELS = 127
BLOCK_ROWS = 4096  # rounded at a time, so that no second fp32 table is held
MAX_ROWS_IN_8_BITS = 200_000  # a multilingual vocabulary has more, and is then four fifths of the model
# The 16 values that round a standard normal with the least squared error (Max, 1960).
POSITIVE_LEVELS = np.array([0.1284, 0.3881, 0.6568, 0.9424, 1.2562, 1.6180, 2.0690, 2.7326], np.float32)
NORMAL_LEVELS = np.concatenate([-POSITIVE_LEVELS[::-1], POSITIVE_LEVELS])


def quantised_look_up(editor: Editor, table: Floats, ids: str, output: str = "") -> str:
    """Add the nodes that give the table's rows for the ids."""
    look_up = _in_4_bits if len(table) > MAX_ROWS_IN_8_BITS and table.shape[1] % 2 == 0 else _in_8_bits
    return look_up(editor, table, ids, output)


def _in_8_bits(editor: Editor, table: Floats, ids: str, output: str) -> str:
    integers, scales = np.empty(table.shape, np.int8), np.empty((len(table), 1), np.float32)
    for rows in _blocks(table):
        scales[rows] = np.abs(table[rows]).max(axis=1, keepdims=True, initial=1e-12) / LEVELS
        integers[rows] = np.rint(table[rows] / scales[rows])
    own, own_scales = (editor.node("Gather", editor.constant(part), ids) for part in (integers, scales))
    return editor.node("Mul", editor.node("Cast", own, to=TensorProto.FLOAT), own_scales, output=output)


def _in_4_bits(editor: Editor, table: Floats, ids: str, output: str) -> str:
    """The columns are standardised, and a byte holds the levels of two of them."""
    node, constant = editor.node, editor.constant
    sample = table[:: 1 + len(table) // BLOCK_ROWS]
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-12
    pairs, scales = np.empty((len(table), len(centre) // 2), np.uint8), np.empty((len(table), 1), np.float32)
    for rows in _blocks(table):
        standard = (table[rows] - centre) / spread
        scales[rows] = np.sqrt(np.mean(standard**2, axis=1, keepdims=True)) + 1e-12
        levels = np.searchsorted((NORMAL_LEVELS[1:] + NORMAL_LEVELS[:-1]) / 2, standard / scales[rows])
        pairs[rows] = 16 * levels[:, ::2] + levels[:, 1::2]
    own, own_scales = (node("Gather", constant(part), ids) for part in (pairs, scales))
    decoded = constant(NORMAL_LEVELS[np.stack(np.divmod(np.arange(256), 16), axis=1)][:, None])
    values = node(
        "Reshape", node("Gather", decoded, node("Cast", own, to=TensorProto.INT32)), constant([0, 0, -1])
    )
    return node(
        "Add", node("Mul", node("Mul", values, own_scales), constant(spread)), constant(centre), output=output
    )


def _blocks(table: Floats) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, len(table), BLOCK_ROWS)]
