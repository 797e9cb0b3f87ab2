"""Opening a saved generative model. Only the kind that is found has its libraries imported."""

import json
from collections.abc import Mapping

from inscope.errors import InscopeError, missing_extra
from inscope.model.encoder import Encoder, OnnxEncoder
from inscope.research.generative.files import CHAIN, HOSTED


def open_encoder(files: Mapping[str, bytes], threads: int | None) -> Encoder:
    if HOSTED in files:
        from inscope.research.generative.hosted import HostedModel

        return HostedModel.from_files(files)
    try:
        import torch

        from inscope.research.generative.chain import Chain, Rewriter
        from inscope.research.generative.decoder import Decoder
    except ModuleNotFoundError as error:
        raise InscopeError(missing_extra("A generative model", error.name, "train")) from error
    if threads:
        torch.set_num_threads(threads)
    decoder = Decoder.from_files(files)
    if CHAIN not in files:
        return decoder
    return Chain(
        Rewriter(decoder, json.loads(files[CHAIN])["with_message"]), OnnxEncoder.from_files(files, threads)
    )
