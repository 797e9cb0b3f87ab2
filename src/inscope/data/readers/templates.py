"""Filling the slots of a template, such as Lex's "renew {Title}", with its entities' values."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from inscope.data.dataset import Span, WordList
from inscope.data.findings import Finding
from inscope.data.readers.documents import line_of
from inscope.data.readers.rows import EntityType, Item, Row, Rows, Slot

WORD_BREAK = re.compile(r"[_.\-]+|(?<=[a-z])(?=[A-Z])")
BUILT_IN_PREFIX = re.compile(r"^(sys[.-]|AMAZON\.|snips/)")


def slots_in(
    text: str, placeholder: re.Pattern[str], parse: Callable[[re.Match[str]], Slot]
) -> dict[tuple[int, int], Slot]:
    return {match.span(): parse(match) for match in placeholder.finditer(text)}


def joined(pieces: Iterable[tuple[str, str | None, str | None]]) -> tuple[str, tuple[Span, ...]]:
    """Join pieces, each a text with its entity and slot if it has them, into one text and its spans."""
    text, spans = "", []
    for piece, entity, slot in pieces:
        if entity and piece.strip():
            spans.append(slot_span(len(text), len(text) + len(piece), entity, slot))
        text += piece
    return text, tuple(spans)


def slot_span(start: int, end: int, entity: str, slot: str | None, value: str | None = None) -> Span:
    """A slot's name is its span's role, unless it only repeats the entity's name."""
    entity, slot = entity.strip(), (slot or "").strip()
    repeats = _words(slot) in ("", _words(entity), _words(bare_name(entity)))
    return Span(start, end, entity, value, None if repeats else slot)


def bare_name(entity: str) -> str:
    return BUILT_IN_PREFIX.sub("", entity)


def fill_templates(items: Iterable[Item]) -> Rows:
    """Make one example of each template, so that an intent keeps its size. Each slot cycles through its values.

    The values may come after a template, or from another file, so items wait from the first template on.
    """
    # Each entity's values, with a phrase for each.
    values: dict[str | None, dict[str, str]] = defaultdict(dict)
    waiting: list[Item] = []
    for item in items:
        if isinstance(item, WordList) and item.entity and item.phrases and _is_of_one_value(item):
            values[item.entity].setdefault(item.value or item.phrases[0].strip(), item.phrases[0].strip())
        if waiting or (isinstance(item, Row) and item.slots):
            waiting.append(item)
        else:
            yield item
    choices = {entity: list(phrases.items()) for entity, phrases in values.items()}
    turns: Counter[tuple[str, object, str]] = Counter()
    for item in waiting:
        yield from _filled(item, choices, turns) if isinstance(item, Row) and item.slots else [item]


def _is_of_one_value(word_list: WordList) -> bool:
    return bool(word_list.value) or word_list.name.startswith(f"entity:{word_list.entity}:")


def _filled(
    row: Row, choices: dict[str | None, list[tuple[str, str]]], turns: Counter[tuple[str, object, str]]
) -> Rows:
    """`turns` counts how often each slot of each intent has been filled."""
    template, text, done, spans = str(row.text), "", 0, list(row.spans)
    for (start, end), (name, entity, phrase) in (row.slots or {}).items():
        key, value = (row.file, str(row.label), name), None
        if phrase is None:
            if entity in choices:
                value, phrase = choices[entity][turns[key] % len(choices[entity])]
            elif not turns[key]:
                message = (
                    f"The slot {name!r} of {row.label!r} declares no values, so its name stands in for them."
                )
                yield Finding("assumed", message, row.file, line_of(row.label) or row.line, "note")
            turns[key] += 1
        text, done, filler = text + template[done:start], end, phrase or _words(name)
        spans = _shifted(spans, len(text), end - start, len(filler))
        if phrase:
            spans.append(slot_span(len(text), len(text) + len(phrase), entity or name, name, value))
        if entity:
            yield EntityType(entity)
        text += filler
    yield row._replace(text=text + template[done:], spans=tuple(spans), slots=None)


def _shifted(spans: list[Span], start: int, old_length: int, new_length: int) -> list[Span]:
    """Move spans to suit a replacement in their text. Those that touch the replaced part are dropped."""
    shift = new_length - old_length
    after = (span for span in spans if span.start >= start + old_length)
    return [span for span in spans if span.end <= start] + [
        span._replace(start=span.start + shift, end=span.end + shift) for span in after
    ]


def _words(name: str) -> str:
    return WORD_BREAK.sub(" ", name).lower()
