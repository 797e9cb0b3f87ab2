"""fastText: a message a line, with a `__label__x` token before or after it."""

import re

from inscope.data.findings import Finding
from inscope.data.readers.rows import Options, Row, Rows
from inscope.data.readers.sources import Source
from inscope.errors import listing, quoted

LABEL = re.compile(r"(?<!\S)__label__(\S+)")
FIRST_LINE = re.compile(r"^(?!#).*\S.*", re.MULTILINE)


def is_fasttext(source: Source) -> bool:
    first = FIRST_LINE.search(source.text)
    return bool(first and LABEL.search(first[0]))


def read_fasttext(source: Source, options: Options) -> Rows:
    for number, line in enumerate(source.text.split("\n"), 1):
        text, labels = LABEL.sub("", line).strip(), list(dict.fromkeys(LABEL.findall(line)))
        if len(labels) > 1:
            message = f"Skipped {quoted(text)}: it has several labels, {listing(labels)}. Keep one."
            yield Finding("skipped", message, source.name, number)
        elif line.startswith("#") and (not labels or line.startswith(("# ", "#_"))):
            if labels:  # report it, since it may be a message that starts with "#"
                yield Finding("skipped", f"Skipped the comment {quoted(line.strip())}.", source.name, number)
        elif text or labels:
            yield Row(text, "".join(labels), source.name, number)
