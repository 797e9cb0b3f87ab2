"""Zip archives, read in place and within limits."""

import io
import zipfile
import zlib

from inscope.data.readers import limits
from inscope.errors import InscopeError

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
HARMLESS_BYTES = 20_000_000  # however well they were packed


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def open_zip(content: bytes, name: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except DAMAGE as error:
        raise InscopeError(f"{name}: the archive is damaged ({error}). Export it again.") from None
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    limits.FILES.enforce(len(members), name)
    limits.UNPACKED.enforce(unpacked, name)
    if unpacked > HARMLESS_BYTES:
        limits.INFLATION.enforce(unpacked // len(content), name)
    for member in members:
        # zipfile cannot stop the rarer methods at the size that a member declares.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InscopeError(
                f"{name}: {member.filename!r} is encrypted or packed by a rare method. Unzip it, and pass "
                "the folder."
            )
    return archive


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # a bare read() inflates all that a false size hides
    except DAMAGE as error:
        raise InscopeError(f"{name}: {member.filename!r} is damaged ({error}). Export it again.") from None
