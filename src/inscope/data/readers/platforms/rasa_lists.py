"""Rasa's synonyms and lookups → word lists, and its regular expressions → patterns."""

import re
from typing import Any

from inscope.data.dataset import WordList
from inscope.data.findings import Finding
from inscope.data.readers.documents import line_of
from inscope.data.readers.platforms.word_lists import list_name, or_skipped, patterns, phrases, read_each
from inscope.data.readers.rows import Rows
from inscope.errors import quoted

KINDS = ("synonym", "lookup", "regex")
MARKDOWN_HEADING = re.compile(rf"^##[ \t]*({'|'.join(KINDS)})[ \t]*:(.*)", re.MULTILINE)


def from_yaml(block: Any, file: str) -> Rows:
    for kind in KINDS:
        if kind in block:
            yield from or_skipped(_block(kind, block, file), block, file)


def from_json(nlu: dict[str, Any], file: str) -> Rows:
    def synonym(entry: Any) -> Rows:
        yield from _definition("synonym", entry["value"], entry["synonyms"])

    def lookup(table: Any) -> Rows:
        if isinstance(elements := table["elements"], str):
            message = f"Skipped the lookup file {quoted(elements)}. List its phrases under 'elements'."
            yield Finding("skipped", message, file, line_of(elements))
        else:
            yield from _definition("lookup", table["name"], elements)

    def regex(feature: Any) -> Rows:
        yield from _definition("regex", feature["name"], [feature["pattern"]])

    yield from read_each(nlu.get("entity_synonyms"), synonym, file)
    yield from read_each(nlu.get("lookup_tables"), lookup, file)
    yield from read_each(nlu.get("regex_features"), regex, file)


def from_markdown(heading: re.Match[str], line: str, file: str, number: int) -> Rows:
    """One line under a synonym, lookup or regex heading."""
    return or_skipped(_bullet(heading[1], heading[2], line, "-*+", file, number), heading[0], file, number)


def _block(kind: str, block: Any, file: str) -> Rows:
    examples = block["examples"]
    if isinstance(examples, str):
        for number, line in enumerate(examples.split("\n"), line_of(examples)):
            yield from _bullet(kind, block[kind], line.strip(), "-", file, number)
    elif isinstance(examples, list):
        texts = [example["text"] if isinstance(example, dict) else example for example in examples]
        yield from _definition(kind, block[kind], texts)
    else:
        raise TypeError(examples)


def _bullet(kind: str, name: str, line: str, bullets: str, file: str, number: int) -> Rows:
    if line.startswith(tuple(bullets)):
        yield from _definition(kind, name, [line[1:].strip()])
    elif line:
        message = f"Skipped {quoted(line)}: write each phrase of a {kind} here, after '- '."
        yield Finding("skipped", message, file, number)


def _definition(kind: str, name: Any, texts: Any) -> Rows:
    """A synonym's name is its value and one of its phrases. The others are named after their entity."""
    if kind == "synonym":
        yield WordList(list_name(kind, name), (name, *phrases(texts)), value=name.strip())
    elif kind == "lookup":
        yield WordList(list_name(kind, name), phrases(texts), entity=name.strip())
    else:
        yield from patterns(name, texts)
