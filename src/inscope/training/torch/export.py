"""Exporting a trained network as one ONNX graph, with its pooling and head."""

import io
import warnings
from collections.abc import Collection
from copy import deepcopy

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from inscope.errors import InscopeError
from inscope.model.encoder import TOKENS, OnnxEncoder
from inscope.training.torch.network import Network

OPSET = 17
MAX_BYTES = 2**31  # of one protobuf message
KNOWN_TO_EXPORT = {"albert", "bert", "distilbert", "gpt2", "megatron-bert", "mpnet", "roberta"}
TRACE_TEXTS = ["an example to trace"] * 2
CHECK_TEXTS = ["hi", "a longer text than the one that was traced to see that no length was built in"] * 3


class _ExportedModule(nn.Module):
    def __init__(self, network: Network, fields: list[str]) -> None:
        super().__init__()
        self.backbone, self.head = network.backbone, network.head
        self.fields = fields

    def forward(self, input_ids: Tensor) -> tuple[Tensor, ...]:
        states = self.backbone(input_ids)
        features = self.head(states).features() | {TOKENS: states.tokens}
        return tuple(features[field].clone() for field in self.fields)  # two fields may be one tensor


@torch.no_grad()
def to_onnx(network: Network, wanted: Collection[str], with_tokens: bool = False) -> onnx.ModelProto:
    """Export a graph with the wanted fields of Features that the network has, and check it against torch."""
    if sum(weights.nbytes for weights in network.parameters()) >= MAX_BYTES:
        raise InscopeError("This encoder is past ONNX's limit of 2 GB. Choose a smaller one.")
    tokenizer = network.backbone.tokenizer
    expected = network(tokenizer(CHECK_TEXTS)).features()
    fields = [field for field in expected if field in wanted]
    try:
        graph = _trace(network, [*fields, TOKENS] if with_tokens else fields)
    except RuntimeError as error:
        raise InscopeError(
            f"This encoder does not export to ONNX: {error!s:.200}. Choose another."
        ) from error
    exported = OnnxEncoder(graph, tokenizer)(tokenizer(CHECK_TEXTS)).arrays()
    if not all(
        np.allclose(exported[field], expected[field].numpy(), rtol=1e-3, atol=1e-3) for field in fields
    ):
        raise InscopeError("This encoder answers differently once exported to ONNX. Choose another one.")
    return onnx.load_from_string(graph)


def check_exportable(network: Network) -> None:
    """Try exporting an unfamiliar architecture, so that a failure comes before training."""
    if network.backbone.model.config.model_type not in KNOWN_TO_EXPORT:
        to_onnx(deepcopy(network).cpu(), ["embeddings"])


def _trace(network: Network, fields: list[str]) -> bytes:
    graph = io.BytesIO()
    # The tracer's warnings are speculative, and `to_onnx` checks the real outputs.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _ExportedModule(network, fields).eval(),
            (torch.tensor(network.backbone.tokenizer(TRACE_TEXTS)),),
            graph,  # type: ignore[arg-type]
            input_names=["input_ids"],
            output_names=fields,
            dynamic_axes={
                name: {0: "texts", 1: "tokens"} if name in ("input_ids", TOKENS) else {0: "texts"}
                for name in ("input_ids", *fields)
            },
            opset_version=OPSET,
            dynamo=False,  # the dynamo exporter takes six times as long, and needs another package
        )
    return graph.getvalue()
