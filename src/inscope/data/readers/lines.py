"""Decoding a byte stream line by line."""

import io
import re
from collections.abc import Generator
from typing import BinaryIO

from inscope.data.findings import place
from inscope.data.readers.encodings import NOT_UTF8, guess_encoding, guess_message, unicode_encoding
from inscope.data.readers.sources import not_text, undecodable
from inscope.errors import warn

PIPE_ENCODING = "Windows-1252"  # one line is too little to guess from, and a pipe cannot wait for more
UTF16_WITHOUT_BOM = re.compile(r"\x00?([^\x00]\x00){3}")


def first_bytes(stream: BinaryIO) -> bytes:
    """Peek at the start of a stream: return the bytes of one read, without consuming them."""
    return stream.peek() if isinstance(stream, io.BufferedReader) else b""


def decoded_lines(
    stream: BinaryIO, name: str, encoding: str | None, newline: str | None
) -> Generator[str, None, None]:
    """Yield decoded lines. Without an encoding, one is guessed for the lines that are not UTF-8."""
    detected = unicode_encoding(first_bytes(stream))
    guessed = None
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
                raw = line.encode(errors="surrogateescape")
                if not guessed:
                    guessed = _guess(stream)
                    warn(f"{place(name, number)}: {guess_message(guessed)}")
                line = raw.decode(guessed, "backslashreplace")
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError as error:
        raise undecodable(name, error) from None
    finally:
        if not stream.closed:
            lines.detach()  # otherwise the wrapper closes the stream, which may be standard input


def _guess(stream: BinaryIO) -> str:
    """Guess from a file's lines, and leave its position as it was."""
    if not stream.seekable():
        return PIPE_ENCODING
    position = stream.tell()
    stream.seek(0)
    guessed = guess_encoding(stream)
    stream.seek(position)
    return guessed if guessed and not guessed.lower().startswith("utf") else PIPE_ENCODING
