"""Spans as a file gives them → spans that fit their example's text."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from inscope.data.dataset import Span
from inscope.errors import quoted

TYPE_KEYS = ("entity", "label", "type")
INSIDE_A_WORD = re.compile(r"(?<=\w)\w")


class BadSpan(ValueError):
    """Why an annotation cannot be used. The example is kept without it."""


def parse_span(fields: Any, text: str) -> Span:
    """Read `{start, end, entity, value, role, group}` or `[start, end, entity]`.

    Without offsets, the span is where its `text` or `value` occurs, if that is one place.
    """
    if isinstance(fields, list | tuple) and len(fields) == 3:
        fields = dict(zip(("start", "end", "entity"), fields, strict=True))
    if not isinstance(fields, Mapping):
        raise BadSpan('it is not of the form {"start": 0, "end": 4, "entity": "city"}')
    entity = next(filter(None, (_name(fields.get(key)) for key in TYPE_KEYS)), None)
    if not entity:
        raise BadSpan("it names no entity")
    covered, value, role, group = (_name(fields.get(key)) for key in ("text", "value", "role", "group"))
    if fields.get("start") is None and fields.get("end") is None:
        phrase = covered or value
        if not phrase or text.count(phrase) != 1:
            raise BadSpan("it has no start and end")
        start, end = text.index(phrase), text.index(phrase) + len(phrase)
    else:
        start, end = offset(fields.get("start")), offset(fields.get("end"))
    if covered and text[start:end].strip() != covered:
        raise BadSpan(f"its offsets give {quoted(text[start:end])}. Count in characters, from 0")
    return Span(start, end, entity, value, role, group)


def span_fields(span: Span) -> dict[str, Any]:
    """The form that `parse_span` reads."""
    return {key: value for key, value in span._asdict().items() if value is not None}


def from_utf16(text: str, start: int, end: int) -> tuple[int, int]:
    """Turn offsets in UTF-16 units, of which an emoji takes two, into code points."""
    units = text.encode("utf-16-le", "surrogatepass")
    if not 0 <= start <= end <= len(units) // 2:
        return start, end
    before, through = (units[: 2 * index].decode("utf-16-le", "surrogatepass") for index in (start, end))
    return len(before), len(through)


def in_either_unit(text: str, start: int, end: int) -> tuple[int, int]:
    """Read offsets whose unit is not documented as UTF-16, unless only code points give whole words."""

    def is_whole(offsets: tuple[int, int]) -> bool:
        piece = text[slice(*offsets)]
        fits = offsets[1] <= len(text) and piece == piece.strip()
        return fits and not any(INSIDE_A_WORD.match(text, index) for index in offsets)

    converted = from_utf16(text, start, end)
    return (start, end) if is_whole((start, end)) and not is_whole(converted) else converted


def offset(number: Any) -> int:
    """Documents keep numbers as text, and some tools write 7 as 7.0."""
    try:
        if float(number).is_integer() and not isinstance(number, bool):
            return int(float(number))
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadSpan("its start and end must be whole numbers")


def fit_spans(
    spans: Iterable[Span], text: str, clean: Callable[[str], str], skip: Callable[[str, str, bool], None]
) -> tuple[Span, ...]:
    """Trim and sort spans of `text`, and move them to `clean(text).strip()`. Of two that overlap, the shorter stays.

    Args:
        skip: gets a description of each span that is left out, the reason, and whether that is an overlap.
    """
    kept: list[Span] = []
    for span in sorted(dict.fromkeys(spans), key=lambda span: span.end - span.start):
        piece = text[span.start : span.end]
        if not 0 <= span.start < span.end <= len(text):
            reason = f"that is not a range within the text's {len(text)} characters"
            skip(f"{span.entity!r} from {span.start} to {span.end}", reason, False)
            continue
        if not piece.strip():
            skip(f"{span.entity!r} from {span.start} to {span.end}", "it covers only spacing", False)
            continue
        end = len(clean(text[: span.start] + piece.rstrip()).lstrip())
        piece = clean(piece.strip())
        start = end - len(piece)
        if other := next((other for other in kept if other.start < end and start < other.end), None):
            skip(f"{span.entity!r} on {quoted(piece)}", f"it overlaps a span of {other.entity!r}", True)
        else:
            kept.append(
                span._replace(start=start, end=end, value=None if span.value == piece else span.value)
            )
    return tuple(sorted(kept))


def _name(value: object) -> str | None:
    """A field as text. A structure, such as a parsed date, counts as missing."""
    return (str(value).strip() or None) if isinstance(value, str | int | float) and value == value else None
