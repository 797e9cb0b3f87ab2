"""Atomic writing and verified reading of a model's folder.

Each file's name carries its checksum, so new files never overwrite the old model's. One rename, of the
manifest that lists them, then switches from the old model to the new on any file system.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from inscope._utils import digest
from inscope.errors import InscopeError

FORMAT_VERSION = 1
MANIFEST = "inscope.json"
LOCK = ".inscope.lock"
EDIT_LOCK = ".inscope.edit.lock"
PARTIAL = ".inscope.partial"
CHECKSUMMED = re.compile(r"[a-z]+\.inscope-[0-9a-f]{16}\.[a-z]+")


def check_destination(folder: Path) -> None:
    """Raise unless the folder is writable and is new, empty, a model, or the remains of a killed save."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InscopeError(f"Cannot save the model to {folder}: {existing} is a file. Choose a folder.")
    if not os.access(existing, os.W_OK):
        raise InscopeError(f"Cannot save the model to {folder}: {existing} is not writable.")
    if (
        folder.is_dir()
        and not (folder / MANIFEST).is_file()
        and not all(map(_is_model_file, folder.iterdir()))
    ):
        raise InscopeError(f"{folder} holds other files and is not a model. Choose a new or empty folder.")


def write(folder: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    check_destination(folder)
    names = {role: _checksummed_name(role, content) for role, content in files.items()}
    listing = json.dumps({"format_version": FORMAT_VERSION, **manifest, "files": names}, indent=2)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK):  # concurrent saves would delete each other's files
            try:
                for role, content in files.items():
                    _write_file(folder / names[role], content)
                _write_file(folder / MANIFEST, listing.encode())
            finally:
                _delete_unlisted(folder)
    except OSError as error:
        raise InscopeError(
            f"Cannot save the model to {folder}: {error.strerror}. Any model that was there is unchanged."
        ) from error


def edit_lock(folder: Path) -> AbstractContextManager[object]:
    """Return the lock to hold from load to save, so that concurrent edits do not undo each other."""
    return FileLock(folder / EDIT_LOCK) if (folder / MANIFEST).is_file() else nullcontext()


class _Files(dict[str, bytes]):
    """File contents by role, such as "encoder.onnx". A missing role raises the damaged-model error."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __missing__(self, role: str) -> bytes:
        raise damaged(self._folder, f"{MANIFEST} does not list {role}")


def read(folder: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return the manifest, and the verified content of each file that it lists."""
    manifest = _read_manifest(folder)
    files = _Files(folder)
    for role, name in manifest["files"].items():
        try:
            files[role] = (folder / name).read_bytes()
        except FileNotFoundError:
            if _read_manifest(folder) != manifest:  # a save has finished meanwhile
                return read(folder)
            raise damaged(folder, f"{name} is missing") from None
        if _checksummed_name(role, files[role]) != name:
            raise damaged(folder, f"{name} does not match its checksum")
    return manifest, files


def listed(folder: Path) -> list[str]:
    """Return the names of the files that the manifest lists."""
    return list(_read_manifest(folder)["files"].values())


def damaged(folder: Path, cause: str) -> InscopeError:
    return InscopeError(f"The model in {folder} is damaged: {cause}. Copy it again, or train it again.")


def _read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InscopeError(f"No model at {folder}: {cause}. Give a folder that `inscope train` wrote.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError as error:
        raise damaged(folder, f"{MANIFEST} is not JSON ({error})") from error
    match manifest:
        case {"format_version": int(version)} if version > FORMAT_VERSION:
            raise InscopeError(
                f"The model in {folder} has format version {version}, newer than the {FORMAT_VERSION} that "
                "this inscope reads. Upgrade inscope."
            )
        case {"format_version": 1, "files": dict(names)} if all(map(_is_checksummed, names.values())):
            return dict(manifest)
    raise damaged(folder, f"{MANIFEST} lacks its format version or its list of files")


def _checksummed_name(role: str, content: bytes) -> str:
    stem, suffix = role.split(".")
    return f"{stem}.inscope-{digest(content)}.{suffix}"


def _is_checksummed(name: object) -> bool:
    return isinstance(name, str) and bool(CHECKSUMMED.fullmatch(name))


def _is_model_file(path: Path) -> bool:
    return path.name in (LOCK, PARTIAL) or _is_checksummed(path.name)


def _write_file(path: Path, content: bytes) -> None:
    partial = path.with_name(PARTIAL)
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _delete_unlisted(folder: Path) -> None:
    """Delete model files that the manifest does not list. They belong to the old model or to a failed save."""
    with suppress(InscopeError, OSError):
        kept = listed(folder) if (folder / MANIFEST).exists() else []
        for path in folder.iterdir():
            if _is_model_file(path) and path.name not in (LOCK, *kept):
                path.unlink()
