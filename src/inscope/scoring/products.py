"""Matrix products on ONNX Runtime, whose result for a text does not depend on its batch. BLAS's does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inscope._utils import open_session
from inscope.scoring.features import Floats, unit

QUERY_LENGTH = 4096  # fp32 holds every product of such a query with an int8 vector
BASE = 128  # of a query's two digits. With larger ones, x86 without VNNI would saturate
ONNX_TYPES = {"float32": 1, "uint8": 2, "int8": 3}


def cosines(embeddings: Floats, vectors: NDArray[np.int8]) -> Floats:
    """(texts, vectors), for vectors that are searched once. `Cosines` gives the same numbers."""
    queries = np.rint(QUERY_LENGTH * unit(embeddings)).astype(np.float32)
    return np.clip(np.vecdot(queries[:, None], vectors.astype(np.float32)) * _scales(vectors), -1, 1)


def _scales(vectors: NDArray[np.int8]) -> Floats:
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32).astype(np.float32)
    return 1 / (QUERY_LENGTH * np.sqrt(squares).clip(min=1))


class Cosines:
    """Cosines to int8 vectors that are searched often. int8 products are several times as fast as fp32 ones.

    A query is rounded to whole numbers, each of two digits. So every sum is exact, and a tie stays a tie.
    """

    def __init__(self, vectors: NDArray[np.int8]) -> None:
        self._vectors = vectors
        nodes = [
            _node("QuantizeLinear", "directions high_step zero", "high"),
            _node("DequantizeLinear", "high high_step zero", "rough"),
            _node("Sub", "directions rough", "rest"),
            _node("QuantizeLinear", "rest low_step zero", "low"),
            _node("Concat", "high low", "digits", axis=1),
            _node("MatMulInteger", "digits vectors zero", "sums"),
            _node("Cast", "sums", "partial", to=ONNX_TYPES["float32"]),
            _node("MatMul", "places partial", "products"),
            _node("Mul", "products scales", "scaled"),
            _node("Clip", "scaled least most", "cosines"),
        ]
        constants = {
            "high_step": np.float32(BASE / QUERY_LENGTH),
            "low_step": np.float32(1 / QUERY_LENGTH),
            "zero": np.uint8(BASE // 2),
            "vectors": vectors.T,
            "places": np.array([BASE, 1], np.float32),
            "scales": _scales(vectors),
            "least": np.float32(-1),
            "most": np.float32(1),
        }
        self._session = open_session(_graph(nodes, constants, "directions", "cosines"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Cosines, (self._vectors,)

    def __call__(self, embeddings: Floats) -> Floats:
        """(texts, vectors)"""
        directions = unit(embeddings).astype(np.float32, copy=False)[:, None]
        return self._session.run(["cosines"], {"directions": directions})[0]


class Product:
    """Rows times a matrix, in fp32. ONNX Runtime adds a row's terms in one order, however many rows there are."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix
        nodes = [_node("MatMul", "rows matrix", "products")]
        self._session = open_session(_graph(nodes, {"matrix": matrix}, "rows", "products"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Product, (self._matrix,)

    def __call__(self, rows: Floats) -> Floats:
        return self._session.run(["products"], {"rows": rows})[0]


# The `onnx` package is too large for a deployment to need, so the graph is written by the field numbers of onnx.proto.


def _graph(nodes: list[bytes], constants: dict[str, Any], given: str, wanted: str) -> bytes:
    floats = _field(2, _field(1, _field(1, ONNX_TYPES["float32"])))
    graph = [
        *(_field(1, node) for node in nodes),
        _field(2, wanted),
        *(_field(5, _tensor(name, array)) for name, array in constants.items()),
        _field(11, _field(1, given) + floats),
        _field(12, _field(1, wanted) + floats),
    ]
    ir_version, opset = _field(1, 8), _field(8, _field(2, 17))
    return ir_version + opset + _field(7, b"".join(graph))


def _node(operator: str, inputs: str, output: str, **attributes: int) -> bytes:
    integer = _field(20, 2)
    fields = [_field(1, name) for name in inputs.split()] + [_field(2, output), _field(4, operator)]
    fields += [_field(5, _field(1, name) + _field(3, value) + integer) for name, value in attributes.items()]
    return b"".join(fields)


def _tensor(name: str, array: NDArray[Any]) -> bytes:
    shape = b"".join(_field(1, size) for size in array.shape)
    return shape + _field(2, ONNX_TYPES[array.dtype.name]) + _field(8, name) + _field(9, array.tobytes())


def _field(number: int, value: int | str | bytes) -> bytes:
    """One field of a protocol buffer."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
