"""Public benchmark files: downloaded once or read from a folder, and verified by checksum."""

import csv
import hashlib
import io
import os
import urllib.request
from importlib.resources import files
from pathlib import Path

from inscope._utils import replacing
from inscope.errors import InscopeError

TIMEOUT_SECONDS = 60
SOURCES = {
    row["path"]: row
    for row in csv.DictReader(
        io.StringIO(files(__package__).joinpath("sources.tsv").read_text()), delimiter="\t"
    )
}


def content(name: str, data_dir: Path | None) -> str:
    return located(name, data_dir).read_bytes().decode()


def located(name: str, data_dir: Path | None) -> Path:
    """The path of one of the files in sources.tsv. With a `data_dir`, nothing is downloaded."""
    path = (data_dir or cache_folder()) / name
    if path.is_file():
        _checked(path.read_bytes(), name, str(path))
        return path
    if data_dir:
        raise InscopeError(f"{path} is missing. Put it there, or leave out --data-dir to download it.")
    url = SOURCES[name]["url"]
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            downloaded = _checked(response.read(), name, url)
    except OSError as error:
        raise InscopeError(
            f"Cannot download {url}: {error}. Check the network, or give --data-dir."
        ) from error
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(downloaded)
    return path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "inscope"


def _checked(data: bytes, name: str, origin: str) -> bytes:
    if hashlib.sha256(data).hexdigest() != SOURCES[name]["sha256"]:
        raise InscopeError(f"{origin} is not the published file: its checksum differs. Replace or delete it.")
    return data
