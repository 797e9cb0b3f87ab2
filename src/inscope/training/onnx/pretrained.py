"""An untuned encoder, from a published ONNX file."""

import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper

from inscope.errors import InscopeError
from inscope.model.encoder import TOKENS
from inscope.model.tokenizer import Tokenizer
from inscope.training.onnx.editing import Editor
from inscope.training.onnx.hub import fetch
from inscope.training.recipe import Recipe

ADVICE = "An untuned recipe needs an encoder with onnx/model.onnx and tokenizer.json; other recipes do not."
CONSTANT_INPUTS = {"attention_mask": 1, "token_type_ids": 0}  # batches have no padding and one segment


def untuned(recipe: Recipe, with_tokens: bool = False) -> tuple[onnx.ModelProto, Tokenizer]:
    """The published graph, changed to take only `input_ids` and to give the mean of its token vectors."""
    path = fetch(recipe.encoder, "onnx/model.onnx", ADVICE)
    spec = fetch(recipe.encoder, "tokenizer.json", ADVICE).read_text(encoding="utf-8")
    try:
        model = onnx.load(path)
    except DecodeError as error:
        raise InscopeError(f"{path} is not an ONNX model. Delete it and download it again.") from error

    graph, editor = model.graph, Editor(model)
    shape = editor.node("Shape", "input_ids")
    for declared in [declared for declared in graph.input if declared.name in CONSTANT_INPUTS]:
        value = helper.make_tensor("value", TensorProto.INT64, [1], [CONSTANT_INPUTS[declared.name]])
        editor.node("ConstantOfShape", shape, output=declared.name, value=value)
        graph.input.remove(declared)
    editor.nodes.extend(graph.node)
    editor.reduce("ReduceMean", graph.output[0].name, axis=1, keepdims=0, output="embeddings")
    if with_tokens:
        editor.node("Identity", graph.output[0].name, output=TOKENS)
    editor.commit()
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["texts", "width"]))
    if with_tokens:
        graph.output.append(helper.make_tensor_value_info(TOKENS, TensorProto.FLOAT, None))
    return model, Tokenizer.truncating(recipe.max_tokens, spec)
