"""Embedding tables in int8, with a scale for each row."""

import numpy as np
from onnx import TensorProto

from inscope.scoring.features import Floats
from inscope.training.onnx.editing import Editor

LEVELS = 127
BLOCK_ROWS = 4096  # rounded at a time, so that no second fp32 table is held


def quantised_look_up(editor: Editor, table: Floats, ids: str, output: str = "") -> str:
    """Add the nodes that give the table's rows for the ids."""
    integers, scales = np.empty(table.shape, np.int8), np.empty((len(table), 1), np.float32)
    for start in range(0, len(table), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        scales[rows] = np.abs(table[rows]).max(axis=1, keepdims=True, initial=1e-12) / LEVELS
        integers[rows] = np.rint(table[rows] / scales[rows])
    own, own_scales = (editor.node("Gather", editor.constant(part), ids) for part in (integers, scales))
    return editor.node("Mul", editor.node("Cast", own, to=TensorProto.FLOAT), own_scales, output=output)
