"""A model as bytes, to send to another process: the files of its saved folder."""

from pathlib import Path
from tempfile import TemporaryDirectory

from inscope._loading import load
from inscope.model.classifier import Classifier

Packed = dict[str, bytes]


def pack(model: Classifier) -> Packed:
    with TemporaryDirectory() as folder:
        model.save(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def unpack(files: Packed, threads: int | None = None) -> Classifier:
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return load(Path(folder), threads=threads)
