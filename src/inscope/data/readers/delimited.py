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
from inscope.data.readers.tables import HEAD_ROWS, MAX_TITLE_ROWS, Line, read_table
from inscope.errors import InscopeError, quoted

SEPARATORS = "\t;,|"  # in order of preference on a tie, since texts often contain commas
SAMPLE_CHARACTERS = 100_000


def read_delimited(source: Source, options: Options) -> Rows:
    return stream_delimited(source, io.StringIO(source.text, newline=""), options)


def stream_delimited(head: Source, lines: Iterable[str], options: Options) -> Rows:
    """Parse lines as a table, with the separator detected from `head`, the start of the file."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.BYTES.maximum))
    sample = head.text[:SAMPLE_CHARACTERS]
    scores = {separator: _separator_score(sample, separator, options) for separator in SEPARATORS}
    separator = "\t" if options.format == "tsv" else max(scores, key=scores.__getitem__)
    return read_table(_cells(lines, head.name, separator), head.name, options)


def _separator_score(sample: str, separator: str, options: Options) -> tuple[bool, int]:
    """Score a separator: whether it yields a header, then how many rows it splits to the same width."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [cells for cells in itertools.islice(reader, HEAD_ROWS) if len(cells) > 1]
    by_name = not (options.text_column or "").isdecimal()
    has_header = by_name and any(is_header(cells, options) for cells in rows[:MAX_TITLE_ROWS])
    if by_name and is_header([sample.partition("\n")[0].strip('"\r')], options):
        return not rows, 0  # the table has one column, so prefer a separator that splits nothing
    return has_header, max(Counter(map(len, rows)).values(), default=0)


def _cells(lines: Iterable[str], file: str, separator: str) -> Iterator[Line]:
    line, seen = 1, ""  # the number and text of the current row's first line

    def remember_first_line(text: str) -> str:
        nonlocal seen
        if reader.line_num + 1 == line:
            seen = text
        return text

    reader = csv.reader(
        map(remember_first_line, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InscopeError(
            f"{place(file, line)}: a quote in {quoted(seen.rstrip())} does not close at the end of its cell "
            f'({error}). Put the whole cell in double quotes, and write a quote inside it as "".'
        ) from None
