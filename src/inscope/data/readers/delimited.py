"""CSV and TSV."""

import csv
import io
import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from inscope.data.findings import place
from inscope.data.readers import limits
from inscope.data.readers.columns import is_header
from inscope.data.readers.rows import Options, Rows, bad_row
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
    return read_table(_cells(lines, head.name, separator, options), head.name, options)


def _separator_score(sample: str, separator: str, options: Options) -> tuple[bool, int]:
    """Score a separator: whether it yields a header, then how many rows it splits to the same width."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [cells for cells in itertools.islice(reader, HEAD_ROWS) if len(cells) > 1]
    by_name = not (options.text_column or "").isdecimal()
    has_header = by_name and any(is_header(cells, options) for cells in rows[:MAX_TITLE_ROWS])
    if by_name and is_header([sample.partition("\n")[0].strip('"\r')], options):
        return not rows, 0  # the table has one column, so prefer a separator that splits nothing
    return has_header, max(Counter(map(len, rows)).values(), default=0)


def _cells(lines: Iterable[str], file: str, separator: str, options: Options) -> Iterator[Line]:
    unread = iter(lines)
    reread: deque[str] = deque()  # lines that an unclosed quote swallowed
    row_lines: list[str] = []

    def next_line() -> str | None:
        text = reread.popleft() if reread else next(unread, None)
        if text is not None:
            row_lines.append(text)
        return text

    line = 1
    while True:
        try:
            for cells in csv.reader(
                iter(next_line, None), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield line, cells
                line += len(row_lines)
                row_lines.clear()
            return
        except csv.Error as error:
            message = (
                f"{place(file, line)}: a quote in {quoted(row_lines[0].rstrip())} does not close at the end of its "
                f'cell ({error}). Put the whole cell in double quotes, and write a quote inside it as "".'
            )
            bad_row(InscopeError(message), options)
            reread.extendleft(reversed(row_lines[1:]))
            row_lines.clear()
            line += 1
