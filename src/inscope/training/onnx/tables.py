"""Embedding tables in 8 bits, or in 5⅓ where they are very large. Each row has a scale of its own."""

from statistics import NormalDist

import numpy as np
from onnx import TensorProto

from inscope.scoring.features import Floats
from inscope.training.onnx.editing import Editor

LEVELS = 127
BLOCK_ROWS = 4096  # rounded at a time, so that no second fp32 table is held
MAX_ROWS_IN_8_BITS = 200_000  # a multilingual vocabulary has more, and is then four fifths of the model
FEW_LEVELS, PER_CODE = 40, 3  # three such values fit into 16 bits


def quantised_look_up(editor: Editor, table: Floats, ids: str, output: str = "") -> str:
    """Add the nodes that give the table's rows for the ids."""
    look_up = (
        _in_packed_codes if len(table) > MAX_ROWS_IN_8_BITS and table.shape[1] % PER_CODE == 0 else _in_8_bits
    )
    return look_up(editor, table, ids, output)


def _in_8_bits(editor: Editor, table: Floats, ids: str, output: str) -> str:
    integers, scales = np.empty(table.shape, np.int8), np.empty((len(table), 1), np.float32)
    for rows in _blocks(table):
        scales[rows] = np.abs(table[rows]).max(axis=1, keepdims=True, initial=1e-12) / LEVELS
        integers[rows] = np.rint(table[rows] / scales[rows])
    own, own_scales = (editor.node("Gather", editor.constant(part), ids) for part in (integers, scales))
    return editor.node("Mul", editor.node("Cast", own, to=TensorProto.FLOAT), own_scales, output=output)


def _in_packed_codes(editor: Editor, table: Floats, ids: str, output: str) -> str:
    """Standardise the columns, and round them to levels that suit a normal distribution."""
    node, constant = editor.node, editor.constant
    sample = table[:: 1 + len(table) // BLOCK_ROWS]
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-12
    # The squared error is least where the levels' density is the cube root of the values'.
    levels = np.array(
        [NormalDist(0, 3**0.5).inv_cdf((n + 0.5) / FEW_LEVELS) for n in range(FEW_LEVELS)], np.float32
    )
    digits = FEW_LEVELS ** np.arange(PER_CODE)
    codes, scales = (
        np.empty((len(table), len(centre) // PER_CODE), np.uint16),
        np.empty((len(table), 1), np.float32),
    )
    for rows in _blocks(table):
        standard = (table[rows] - centre) / spread
        scales[rows] = np.sqrt(np.mean(standard**2, axis=1, keepdims=True)) + 1e-12
        nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, standard / scales[rows])
        codes[rows] = nearest.reshape(len(nearest), -1, PER_CODE) @ digits
    own, own_scales = (node("Gather", constant(part), ids) for part in (codes, scales))
    # The middle axis keeps this table from being taken for another to quantise.
    decoded = constant(levels[np.arange(FEW_LEVELS**PER_CODE)[:, None, None] // digits % FEW_LEVELS])
    values = node(
        "Reshape", node("Gather", decoded, node("Cast", own, to=TensorProto.INT32)), constant([0, 0, -1])
    )
    return node(
        "Add", node("Mul", node("Mul", values, own_scales), constant(spread)), constant(centre), output=output
    )


def _blocks(table: Floats) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, len(table), BLOCK_ROWS)]
