"""CSV and TSV."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from inscope.data.findings import place
from inscope.data.readers import limits
from inscope.data.readers.columns import is_header
from inscope.data.readers.rows import Options, Rows
from inscope.data.readers.sources import Source
from inscope.data.readers.tables import HEAD_ROWS, MOST_TITLE_ROWS, Line, read_table
from inscope.errors import InscopeError, quoted

SEPARATORS = "\t;,|"  # the earlier wins a tie: a comma is the likelier to be part of a text
SAMPLE_CHARACTERS = 100_000


def read_delimited(source: Source, options: Options) -> Rows:
    return stream_delimited(source, io.StringIO(source.text, newline=""), options)


def stream_delimited(head: Source, lines: Iterable[str], options: Options) -> Rows:
    """The rows of a file's lines, split by the separator that its start shows."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.BYTES.most))
    sample = head.text[:SAMPLE_CHARACTERS]
    fits = {separator: _fit(sample, separator, options) for separator in SEPARATORS}
    separator = "\t" if options.format == "tsv" else max(fits, key=fits.__getitem__)
    return read_table(_cells(lines, head.name, separator), head.name, options)


def _fit(sample: str, separator: str, options: Options) -> tuple[bool, int]:
    """Whether a separator reveals a header, and how many rows it splits alike."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [cells for cells in itertools.islice(reader, HEAD_ROWS) if len(cells) > 1]
    by_name = not (options.text_column or "").isdecimal()
    has_header = by_name and any(is_header(cells, options) for cells in rows[:MOST_TITLE_ROWS])
    if by_name and is_header([sample.partition("\n")[0].strip('"\r')], options):
        return not rows, 0  # a lone column: whatever splits its texts is not the separator
    return has_header, max(Counter(map(len, rows)).values(), default=0)


def _cells(lines: Iterable[str], file: str, separator: str) -> Iterator[Line]:
    line, seen = 1, ""  # where the row being read starts

    def noted(text: str) -> str:
        nonlocal seen
        if reader.line_num + 1 == line:
            seen = text
        return text

    reader = csv.reader(map(noted, lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InscopeError(
            f"{place(file, line)}: a quote in {quoted(seen.rstrip())} does not close at the end of its cell "
            f'({error}). Put the whole cell in double quotes, and write a quote inside it as "".'
        ) from None
