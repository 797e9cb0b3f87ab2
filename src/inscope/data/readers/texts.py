"""Messages with no labels, to predict on. A blank one keeps its place."""

import io
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from inscope.data.findings import Finding, place, warn_briefly
from inscope.data.readers.files import read_rows
from inscope.data.readers.rows import Options, as_text
from inscope.data.readers.sources import unreadable
from inscope.errors import warn


def read_texts(path: str | os.PathLike[str], *, text_column: str | None = None) -> Iterator[str]:
    """The lines of a `.txt` file or of standard input (`-`) as they come; of any other file, its texts."""
    path = Path(path)
    if str(path) == "-":
        yield from _lines(sys.stdin.buffer, "standard input")
    elif path.suffix.lower() in (".txt", "") and not text_column and not path.is_dir():
        try:
            file = path.open("rb")
        except OSError as error:
            raise unreadable(path, error) from None
        with file:
            yield from _lines(file, str(path))
    else:
        rows = list(read_rows(path, Options(text_column=text_column, labelled=False)))
        warn_briefly(row for row in rows if isinstance(row, Finding))
        yield from (as_text(row.text, row) for row in rows if not isinstance(row, Finding))


def _lines(stream: BinaryIO, name: str) -> Iterator[str]:
    start = stream.peek(4)[:4] if isinstance(stream, io.BufferedReader) else b""
    encoding = "utf-8-sig" if start.isascii() else json.detect_encoding(start)  # by its byte-order mark
    lines = io.TextIOWrapper(stream, encoding, errors="replace", newline="\n")
    warned = False
    try:
        for number, line in enumerate(lines, 1):
            if "\ufffd" in line and not warned:
                warned = True
                warn(f"{place(name, number)}: some bytes are not UTF-8 and were replaced. Save it as UTF-8.")
            yield line.removesuffix("\r\n").removesuffix("\n")
    finally:
        if not stream.closed:
            lines.detach()  # or it would close standard input
