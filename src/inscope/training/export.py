"""A trained network → one ONNX graph, with pooling and head inside."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from inscope.errors import InscopeError
from inscope.runtime.encoder import OnnxEncoder
from inscope.training.network import Network

OPSET = 17
MOST_BYTES = 2**31  # of one protobuf message
TRACED = "an example to trace"
CHECKED = ["hi", "a longer text than the one that was traced, to see that no length was built in"] * 3


class _Shipped(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.backbone, self.head = network.backbone, network.head

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.head(self.backbone(input_ids)).embeddings


@torch.no_grad()
def export(network: Network) -> onnx.ModelProto:
    """Export, and check that the graph answers as the network does."""
    tokenizer = network.backbone.tokenizer
    if sum(weights.nbytes for weights in network.parameters()) >= MOST_BYTES:
        raise InscopeError("This encoder is past ONNX's limit of 2 GB. Choose a smaller one.")
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracer's guesses; the check below is the answer
        torch.onnx.export(
            _Shipped(network).eval(),
            (torch.tensor(tokenizer([TRACED] * 2)),),
            graph,  # type: ignore[arg-type]
            input_names=["input_ids"],
            output_names=["embeddings"],
            dynamic_axes={"input_ids": {0: "texts", 1: "tokens"}, "embeddings": {0: "texts"}},
            opset_version=OPSET,
            dynamo=False,  # the dynamo exporter takes six times as long, and needs another package
        )
    exported = OnnxEncoder(graph.getvalue(), tokenizer)(tokenizer(CHECKED)).embeddings
    if not np.allclose(exported, network([CHECKED]).embeddings[0].numpy(), rtol=1e-3, atol=1e-3):
        raise InscopeError("This encoder answers differently once exported to ONNX. Choose another one.")
    return onnx.load_from_string(graph.getvalue())
