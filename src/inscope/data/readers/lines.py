"""Decoding a byte stream line by line."""

import io
import json
import re
from collections.abc import Generator
from typing import BinaryIO

from inscope.data.findings import place
from inscope.data.readers.sources import GUESSED_ENCODING, not_text, undecodable
from inscope.errors import warn

NOT_UTF8 = re.compile(r"[\udc80-\udcff]")
UTF16_WITHOUT_BOM = re.compile(r"\x00?([^\x00]\x00){3}")


def first_bytes(stream: BinaryIO) -> bytes:
    """Peek at the start of a stream: return the bytes of one read, without consuming them."""
    return stream.peek() if isinstance(stream, io.BufferedReader) else b""


def decoded_lines(
    stream: BinaryIO, name: str, encoding: str | None, newline: str | None
) -> Generator[str, None, None]:
    """Yield decoded lines. Without an encoding, a line that is not UTF-8 is read as Windows-1252."""
    start = first_bytes(stream)
    detected = "utf-8" if start[:4].isascii() else json.detect_encoding(start)  # reads the byte-order mark
    warned = False
    try:
        lines = io.TextIOWrapper(
            stream, encoding or detected, None if encoding else "surrogateescape", newline
        )
    except LookupError as error:
        raise undecodable(name, error) from None
    try:
        for number, line in enumerate(lines, 1):
            if number == 1 and "\0" in line and (NOT_UTF8.search(line) or UTF16_WITHOUT_BOM.match(line)):
                raise not_text(name)
            if NOT_UTF8.search(line):
                line = line.encode(errors="surrogateescape").decode("cp1252", "backslashreplace")
                if not warned:
                    warned = True
                    warn(f"{place(name, number)}: {GUESSED_ENCODING}")
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError as error:
        raise undecodable(name, error) from None
    finally:
        if not stream.closed:
            lines.detach()  # otherwise the wrapper closes the stream, which may be standard input
