"""Rasa's synonyms, lookups and entity annotations → word lists."""

import json
import re
from collections.abc import Iterable
from typing import Any

from inscope.data.dataset import WordList
from inscope.data.findings import Finding
from inscope.data.readers.documents import line_of
from inscope.data.readers.platforms.word_lists import list_name, or_skipped, phrases, read_each
from inscope.data.readers.rows import Rows
from inscope.errors import quoted

MARKDOWN_HEADING = re.compile(r"^##[ \t]*(synonym|lookup)[ \t]*:(.*)", re.MULTILINE)


def from_yaml(block: Any, file: str) -> Rows:
    for kind in ("synonym", "lookup"):
        if kind in block:
            yield from or_skipped(_block(kind, block, file), block, file)


def from_json(nlu: dict[str, Any], file: str) -> Rows:
    def synonym(entry: Any) -> Rows:
        yield _word_list("synonym", entry["value"], entry["synonyms"])

    def lookup(table: Any) -> Rows:
        if isinstance(elements := table["elements"], str):
            message = f"Skipped the lookup file {quoted(elements)}. List its phrases under 'elements'."
            yield Finding("skipped", message, file, line_of(elements))
        else:
            yield _word_list("lookup", table["name"], elements)

    yield from read_each(nlu.get("entity_synonyms"), synonym, file)
    yield from read_each(nlu.get("lookup_tables"), lookup, file)


def from_markdown(heading: re.Match[str], line: str, file: str, number: int) -> Rows:
    """One line under a synonym or lookup heading."""
    return or_skipped(_bullet(heading[1], heading[2], line, "-*+", file, number), heading[0], file, number)


def from_spans(example: dict[str, Any], file: str) -> Rows:
    """The annotations of a JSON example, which give positions in its text."""

    def span(entity: Any) -> Rows:
        start, end = float(entity["start"]), float(entity["end"])  # some tools write 7 as 7.0
        if not 0 <= start < end <= len(example["text"]):
            raise ValueError(entity)
        yield from _annotation(example["text"][int(start) : int(end)], entity)

    return read_each(example["entities"], span, file)


def from_markup(annotations: Iterable[re.Match[str]], file: str, line: int) -> Rows:
    """The annotations within an example. The first group of each match is the annotated text."""
    for match in annotations:
        yield from or_skipped(_markup(match[1], match[0].partition("]")[2]), match[0], file, line)


def _block(kind: str, block: Any, file: str) -> Rows:
    examples = block["examples"]
    if isinstance(examples, str):
        for number, line in enumerate(examples.split("\n"), line_of(examples)):
            yield from _bullet(kind, block[kind], line.strip(), "-", file, number)
    elif isinstance(examples, list):
        texts = [example["text"] if isinstance(example, dict) else example for example in examples]
        yield _word_list(kind, block[kind], texts)
    else:
        raise TypeError(examples)


def _bullet(kind: str, name: str, line: str, bullets: str, file: str, number: int) -> Rows:
    if line.startswith(tuple(bullets)):
        yield _word_list(kind, name, [line[1:]])
    elif line:
        message = f"Skipped {quoted(line)}: write each phrase of a {kind} here, after '- '."
        yield Finding("skipped", message, file, number)


def _markup(text: str, markup: str) -> Rows:
    if markup.startswith("("):
        entity, _, value = markup[1:-1].partition(":")
        yield from _annotation(text, {"entity": entity, "value": value})
    else:
        parsed = json.loads(markup, parse_int=str, parse_float=str)
        for fields in parsed if isinstance(parsed, list) else [parsed]:
            yield from _annotation(text, fields)


def _annotation(text: str, fields: Any) -> Rows:
    """An annotated text joins its entity's lookup, and is a synonym of any other value given to it."""
    yield _word_list("lookup", fields["entity"], [text])
    if isinstance(value := fields.get("value"), str) and value.strip() not in ("", text.strip()):
        yield _word_list("synonym", value, [text])


def _word_list(kind: str, name: Any, texts: Any) -> WordList:
    """A synonym's name is one of its phrases, and a lookup's is not."""
    if kind == "synonym":
        return WordList(list_name(kind, name), (name, *phrases(texts)), value=name.strip())
    return WordList(list_name(kind, name), phrases(texts), entity=name.strip())
