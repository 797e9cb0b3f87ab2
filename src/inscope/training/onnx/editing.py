"""Rewriting an ONNX graph without naming every value by hand."""

import re
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

AXES_AS_INPUT = 18  # the opset from which reductions take their axes as an input


class Editor:
    """Collects, in running order, the nodes that will replace a graph's own."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._graph = model.graph
        self._opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
        # Numbering goes on from an earlier edit's names.
        names = [name for node in model.graph.node for name in (*node.input, *node.output)]
        numbers = [int(match[1]) for name in names if (match := re.fullmatch(r"inscope_(\d+)", name))]
        self._name_count = max(numbers, default=0)

    def constant(self, value: Any) -> str:
        name = self._new_name()
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or self._new_name()
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def reduce(self, operator: str, value: str, axis: int, **attributes: Any) -> str:
        if self._opset >= AXES_AS_INPUT:
            return self.node(operator, value, self.constant(np.array([axis], np.int64)), **attributes)
        return self.node(operator, value, axes=[axis], **attributes)

    def commit(self) -> None:
        """Put the nodes into the graph, and drop the weights that none of them reads."""
        read = {name for node in self.nodes for name in node.input}
        for index in reversed(range(len(self._graph.initializer))):
            if self._graph.initializer[index].name not in read:
                del self._graph.initializer[index]
        replaced = len(self._graph.node)
        self._graph.node.extend(self.nodes)
        del self._graph.node[:replaced]

    def _new_name(self) -> str:
        self._name_count += 1
        return f"inscope_{self._name_count}"
