"""Guessing the encoding of text that is not UTF-8."""

import json
import re
from collections.abc import Iterable

NOT_UTF8 = re.compile(r"[\udc80-\udcff]")  # such bytes, once decoded with "surrogateescape"
SAMPLE_BYTES = 200_000
MAX_ASCII_LINES = 3  # a few hint at a Western language, and many would drown out any other


def unicode_encoding(start: bytes) -> str:
    """UTF-8, unless a byte-order mark says otherwise."""
    return "utf-8" if start[:4].isascii() else json.detect_encoding(start)


def guess_encoding(lines: Iterable[bytes]) -> str | None:
    """Guess from the lines that are not UTF-8, however late they come. None means that this is not text."""
    import chardet

    sample, ascii_lines = bytearray(), 0
    for line in lines:
        ascii_lines += line.isascii()
        if (
            ascii_lines <= MAX_ASCII_LINES
            if line.isascii()
            else NOT_UTF8.search(line.decode(errors="surrogateescape"))
        ):
            sample += line
        if len(sample) > SAMPLE_BYTES:
            break
    # Older code pages, such as those of DOS, would claim short Western files.
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, max_bytes=len(sample) + 1, prefer_superset=True)[
        "encoding"
    ]


def guess_message(encoding: str) -> str:
    return f"Not UTF-8, so it was read as {encoding}. If that is wrong, pass --encoding."
