"""Opening a saved model, from a folder or from bytes.

This stands apart from `api.py`, so that a first prediction imports no more than it needs.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from inscope.model.classifier import Classifier
from inscope.model.encoder import Encoder, OnnxEncoder
from inscope.model.static_encoder import STATIC, StaticEncoder
from inscope.storage import hub, saving

Packed = dict[str, bytes]

GENERATIVE_FILES = ("decoder.", "chain.", "hosted.")  # how the roles of such a model's files begin


def load(path: str | os.PathLike[str], *, threads: int | None = None) -> Classifier:
    """Open a saved model: a folder, or a Hugging Face Hub id such as "owner/name" or "owner/name@revision".

    A `Path` is always a folder. Batches run on `threads` cores, by default all.
    """
    return Classifier(saving.load(hub.locate(path), threads, _open_encoder))


def pack(model: Classifier) -> Packed:
    """The files of the model's saved folder, to send to another process."""
    with TemporaryDirectory() as folder:
        model.save(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def unpack(files: Packed, threads: int | None = None) -> Classifier:
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return load(Path(folder), threads=threads)


def _open_encoder(files: Mapping[str, bytes], threads: int | None) -> Encoder:
    if any(role.startswith(GENERATIVE_FILES) for role in files):
        return research().open_encoder(files, threads)
    return StaticEncoder.from_files(files) if STATIC in files else OnnxEncoder.from_files(files, threads)


def research() -> ModuleType:
    """Import `research/`, which only a paper's recipe or a generative model needs."""
    from inscope.research import methods

    return methods
