"""Which encoder a saved model's files hold. Only the one found has its libraries imported."""

import json
from collections.abc import Mapping

from inscope.errors import InscopeError
from inscope.model.storage import Encoder, onnx_encoder

WEIGHTS, SCRIPT, VOCABULARY = "decoder.safetensors", "decoder.json", "vocabulary.json"
CHAIN, HOSTED = "chain.json", "hosted.json"


def any_encoder(files: Mapping[str, bytes], threads: int | None) -> Encoder:
    if HOSTED in files:
        from inscope.research.generative.hosted import HostedModel

        return HostedModel.from_files(files)
    if files.keys().isdisjoint((WEIGHTS, SCRIPT, CHAIN)):
        return onnx_encoder(files, threads)
    try:
        import torch

        from inscope.research.generative.chain import Chain, Rewriter
        from inscope.research.generative.decoder import Decoder
    except ModuleNotFoundError as error:
        raise InscopeError(
            f"This is a generative model, which needs torch and transformers to run, and {error.name} is not "
            "installed: run `pip install 'inscope[train]'`."
        ) from error
    if threads:
        torch.set_num_threads(threads)
    decoder = Decoder.from_files(files)
    if CHAIN not in files:
        return decoder
    return Chain(Rewriter(decoder, json.loads(files[CHAIN])["with_message"]), onnx_encoder(files, threads))
