"""Streaming unlabelled messages for prediction. Blank ones are kept, so that output rows match input rows."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from inscope._utils import Progress, blocks, silent
from inscope.data.findings import Finding, warn_briefly
from inscope.data.readers import parquet
from inscope.data.readers.archives import is_zip
from inscope.data.readers.files import read_rows
from inscope.data.readers.formats import stream_file
from inscope.data.readers.lines import decoded_lines, first_bytes
from inscope.data.readers.rows import Block, Options, Row, Rows, as_text
from inscope.data.readers.sources import Source, unreadable
from inscope.data.readers.tables import HEAD_ROWS
from inscope.errors import InscopeError, warn

STDIN = Path("-")


def read_texts(
    path: str | os.PathLike[str], *, text_column: str | None = None, encoding: str | None = None
) -> Iterator[str]:
    """Yield the lines of a `.txt` file or of standard input (`-`), or the text column of any other file."""
    for block in read_blocks(Path(path), 1 if Path(path) == STDIN else HEAD_ROWS, text_column, encoding):
        yield from block.texts


def read_blocks(
    path: Path, size: int, text_column: str | None, encoding: str | None, progress: Progress = silent
) -> Iterator[Block]:
    """Yield the texts of `read_texts` in blocks of `size`, with their other columns."""
    options = Options(text_column=text_column, labelled=False)
    if path.is_dir():
        yield from _blocks(read_rows(path, options, encoding), size)
        return
    name = "standard input" if path == STDIN else str(path)
    with _opened(path) as stream:
        if first_bytes(stream).startswith(parquet.SIGNATURE):
            yield from parquet.stream_parquet(stream, name, options, size, progress)
            return
        done = 0
        for block in _blocks(_rows(stream, path, name, options, encoding), size):
            yield block
            done += len(block.texts)
            if path != STDIN and path.is_file() and stream.tell() > 0:
                progress("Kilobytes", stream.tell() // 1000, path.stat().st_size // 1000)
            else:
                progress("Messages", done, 0)
        if not done:
            warn(f"{name}: it holds no messages.")


def _opened(path: Path) -> AbstractContextManager[BinaryIO]:
    try:
        return nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from None


def _rows(stream: BinaryIO, path: Path, name: str, options: Options, encoding: str | None) -> Rows:
    if path.suffix.lower() in (".txt", "") and not options.text_column:
        start = first_bytes(stream)
        newline = None if b"\r" in start and b"\n" not in start else "\n"  # Excel for Mac ends lines with CR
        lines = enumerate(decoded_lines(stream, name, encoding, newline), 1)
        return (Row(text.removesuffix("\r\n").removesuffix("\n"), "", name, line) for line, text in lines)
    if not is_zip(first_bytes(stream)):
        rest = decoded_lines(stream, name, encoding, newline="")
        first = list(islice(rest, HEAD_ROWS))
        head = Source(name, PurePosixPath(path.name), "".join(first).encode, "utf-8")
        if rows := stream_file(head, chain(first, rest), options):
            return rows
        rest.close()
    if path == STDIN or not path.is_file():
        raise InscopeError(f"{name}: a pipe can carry only lines, CSV or JSON Lines. Pass this as a file.")
    stream.seek(0)  # the file is read whole below, so this position must not count as progress
    return read_rows(path, options, encoding)


def _blocks(rows: Rows, size: int) -> Iterator[Block]:
    findings: list[Finding] = []

    def messages() -> Iterator[Row]:
        for row in rows:
            if isinstance(row, Row):
                yield row
            elif row.kind != "empty":
                findings.append(row)

    for block in blocks(messages(), size):
        yield Block([as_text(row.text, row) for row in block], [row.others or {} for row in block])
    warn_briefly(findings)
