"""Zip archives, read in place and within limits."""

import io
import zipfile
import zlib

from inscope.data.readers import limits
from inscope.errors import InscopeError

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
RATIO_CHECK_ABOVE_BYTES = 20_000_000  # a smaller archive is safe at any compression ratio


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def open_zip(content: bytes, name: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except ZIP_ERRORS as error:
        raise InscopeError(f"{name}: the archive is damaged ({error}). Export it again.") from None
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    limits.FILES.enforce(len(members), name)
    limits.UNPACKED.enforce(unpacked, name)
    if unpacked > RATIO_CHECK_ABOVE_BYTES:
        limits.COMPRESSION_RATIO.enforce(unpacked // len(content), name)
    for member in members:
        # With other compression methods, zipfile does not stop inflating at a member's declared size.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InscopeError(
                f"{name}: {member.filename!r} is encrypted or packed by a rare method. Unzip it, and pass "
                "the folder."
            )
    return archive


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # bounded, in case the declared size is false
    except ZIP_ERRORS as error:
        raise InscopeError(f"{name}: {member.filename!r} is damaged ({error}). Export it again.") from None
