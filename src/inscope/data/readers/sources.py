"""A file, a folder or a zip → its files, each loaded lazily."""

import io
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

from inscope.data.findings import place
from inscope.data.readers import documents, limits
from inscope.data.readers.archives import is_zip, open_zip, unpack
from inscope.data.readers.encodings import guess_encoding, unicode_encoding
from inscope.data.readers.rows import NotData
from inscope.errors import InscopeError

# Matches dotfiles, Office's lock files and the metadata that macOS adds to a zip.
HIDDEN = re.compile(r"(^|/)(\.(?!\.?/)|~\$|__MACOSX/)")
YAML_SUFFIXES = (".yml", ".yaml")
STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{"])')


@dataclass(eq=False)
class Source:
    name: str  # how messages refer to the file
    path: PurePosixPath  # relative to its folder or archive
    load: Callable[[], bytes]
    encoding: str | None = None
    guessed_encoding: str | None = None

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def folder(self) -> str:
        """The name of the folder or archive that the file came in."""
        return self.name[: -len(str(self.path)) - 1] or "."

    @cached_property
    def content(self) -> bytes:
        return self.load()

    @cached_property
    def text(self) -> str:
        text = self._decode()
        return text if "\n" in text else text.replace("\r", "\n")  # Excel for Mac ends lines with CR

    def _decode(self) -> str:
        if self.encoding:
            return self._decode_as(self.encoding)
        try:
            text = self.content.decode(unicode_encoding(self.content))
        except UnicodeDecodeError:
            self.guessed_encoding = guess_encoding(io.BytesIO(self.content))
            if not self.guessed_encoding:
                raise not_text(self.name) from None
            text = self._decode_as(self.guessed_encoding)
        if "\0" in text[:2] or (self.guessed_encoding and "\0" in text):
            raise not_text(self.name)
        return text

    def _decode_as(self, encoding: str) -> str:
        try:
            return self.content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise undecodable(self.name, error) from None

    @cached_property
    def document(self) -> Any:
        """The file as JSON or YAML."""
        if not self.text.strip():
            return None
        is_json = self.suffix == ".json" or (
            self.suffix not in YAML_SUFFIXES and STARTS_AS_JSON.match(self.text)
        )
        if is_json:
            return documents.parse_json(self.text, self.name)
        first, *others = self.yaml_documents or [None]
        if others:
            where = place(self.name, documents.line_of(others))
            raise InscopeError(f"{where}: a second YAML document starts here. Merge it with the first.")
        return first

    @cached_property
    def yaml_documents(self) -> list[Any]:
        return documents.parse_yaml(self.text, self.name)


def open_path(path: Path, encoding: str | None) -> Source | list[Source]:
    """Return the file at a path, or a list of files if the path is a folder or a zip."""
    if path.is_dir():
        return [_on_disk(file, path, encoding) for file in visible_files(path)]
    source = _on_disk(path, path.parent, encoding)
    if not is_zip(source.content) or is_workbook(source):
        return source
    archive = open_zip(source.content, source.name)
    members = []
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        if not name.endswith("/") and not HIDDEN.search(name):
            load = partial(unpack, archive, member, source.name)
            members.append(Source(f"{source.name}/{name}", PurePosixPath(name), load, encoding))
    return sorted(members, key=lambda member: member.path)


def visible_files(folder: Path) -> list[Path]:
    visible = (file for file in folder.rglob("*") if not HIDDEN.search(file.relative_to(folder).as_posix()))
    files = sorted(itertools.islice(filter(Path.is_file, visible), limits.FILES.maximum + 1))
    limits.FILES.enforce(len(files), str(folder))
    return files


def matching(sources: list[Source], pattern: str) -> list[Source]:
    return [source for source in sources if source.path.match(pattern)]


def is_workbook(source: Source) -> bool:
    content = source.content
    return is_zip(content) and "[Content_Types].xml" in open_zip(content, source.name).namelist()


def _on_disk(path: Path, folder: Path, encoding: str | None) -> Source:
    def load() -> bytes:
        try:
            limits.BYTES.enforce(path.stat().st_size, str(path))
            with path.open("rb") as file:
                content = file.read(-1 if path.is_file() else limits.BYTES.maximum + 1)  # a pipe has no size
        except OSError as error:
            raise unreadable(path, error) from None
        limits.BYTES.enforce(len(content), str(path))
        return content

    return Source(str(path), PurePosixPath(path.relative_to(folder).as_posix()), load, encoding)


def unreadable(path: Path, error: OSError) -> InscopeError:
    return InscopeError(f"Cannot read {path}: {error.strerror}. Check the path.")


def undecodable(name: str, error: Exception) -> InscopeError:
    return InscopeError(f"{name}: {error}. Pass another --encoding.")


def not_text(name: str) -> NotData:
    return NotData(
        f"{name}: not text, an xlsx workbook or Parquet. Save it as CSV or xlsx, or unpack it if it is "
        "compressed; if it is UTF-16 with no byte-order mark, pass --encoding utf-16-le."
    )
