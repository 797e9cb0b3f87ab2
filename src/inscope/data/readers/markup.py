"""Rasa's inline entity markup, in both directions."""

import json
import re
from collections.abc import Iterable
from typing import Any

from inscope.data.dataset import Span
from inscope.data.readers.rows import Row, Rows, bad_span
from inscope.data.readers.spans import BadSpan, parse_span, span_fields
from inscope.errors import quoted

# [text](entity), [text](entity:value), [text]{"entity": ...} and [text][{...}, {...}]
ENTITY = re.compile(r"\[([^\[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]*\}\s*\])")
PLAIN_NAME = re.compile(r"[^():]+")


def read_markup(rows: Rows) -> Rows:
    """Read the markup in each text that has no spans from an `entities` field."""
    for row in rows:
        yield from without_markup(row) if isinstance(row, Row) and not row.spans else [row]


def without_markup(row: Row) -> Rows:
    """Yield the row with its markup turned into spans, and a finding for markup that cannot be read."""
    marked, text, done, spans = str(row.text), "", 0, []
    for match in ENTITY.finditer(marked):
        text += marked[done : match.start()]
        offsets = {"start": len(text), "end": len(text) + len(match[1])}
        text, done = text + match[1], match.end()
        try:
            spans += [parse_span(fields | offsets, text) for fields in _annotations(match[2])]
        except BadSpan as error:
            yield bad_span(row, quoted(match[0]), str(error))
    yield row._replace(text=text + marked[done:], spans=tuple(spans), may_nest=True) if done else row


def with_markup(text: str, spans: Iterable[Span]) -> str:
    marked, done = "", 0
    for span in spans:
        fields = {key: value for key, value in span_fields(span).items() if key not in ("start", "end")}
        is_plain = len(fields) == 1 and PLAIN_NAME.fullmatch(span.entity)
        annotation = f"({span.entity})" if is_plain else json.dumps(fields, ensure_ascii=False)
        marked, done = (
            f"{marked}{text[done : span.start]}[{text[span.start : span.end]}]{annotation}",
            span.end,
        )
    return marked + text[done:]


def _annotations(markup: str) -> list[dict[str, Any]]:
    if markup.startswith("("):
        entity, _, value = markup[1:-1].partition(":")
        if value.startswith("//"):
            raise BadSpan("it is a link")
        return [{"entity": entity, "value": value}]
    try:
        parsed = json.loads(markup, parse_int=str, parse_float=str)
        return [dict(fields) for fields in (parsed if isinstance(parsed, list) else [parsed])]
    except (ValueError, TypeError, RecursionError):
        raise BadSpan('it is not JSON of the form {"entity": "city"}') from None
