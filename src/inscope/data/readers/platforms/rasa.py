"""Rasa's training data: YAML, and the older JSON and Markdown."""

import re
from typing import Any

from inscope.data.findings import Finding, place
from inscope.data.readers.documents import line_of
from inscope.data.readers.platforms import rasa_lists
from inscope.data.readers.rows import Options, Row, Rows, no_examples
from inscope.data.readers.sources import Source
from inscope.errors import InscopeError, quoted

# [text](entity), [text]{"entity": ...} and [text][{...}, {...}]
ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]*\}\s*\])")
MARKDOWN_INTENT = re.compile(r"^##[ \t]*intent[ \t]*:(.*)", re.MULTILINE)
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def is_yaml(root: dict[str, Any]) -> bool:
    """Stories, rules and responses count too: they hold no examples, and must not be taken for any."""
    sections = [root.get(key) for key in ("nlu", "stories", "rules")]
    items = (item for section in sections if isinstance(section, list) for item in section)
    return any(isinstance(item, dict) for item in items) or isinstance(root.get("responses"), dict)


def is_markdown(source: Source) -> bool:
    starts_so = source.text.lstrip().startswith(("#", "<!--"))
    return source.suffix == ".md" or (starts_so and bool(MARKDOWN_INTENT.search(source.text)))


def read_yaml(source: Source, options: Options) -> Rows:
    blocks = source.document.get("nlu") if source.document else None
    for block in blocks if isinstance(blocks, list) else ():  # in endpoints.yml, `nlu` is a map
        if "intent" in block:
            intent = block["intent"]
            rows = list(_examples(block.get("examples") or "", intent, source.name))
            yield from rows or [no_examples(intent, source.name, line_of(intent))]
        elif not {"synonym", "regex", "lookup"} & set(block):
            message = f"Skipped {quoted(block)}: it names no intent."
            yield Finding("skipped", message, source.name, line_of(block))
        else:
            yield from rasa_lists.from_yaml(block, source.name)


def read_json(source: Source, options: Options) -> Rows:
    for example in source.document["rasa_nlu_data"].get("common_examples") or ():
        yield Row(example["text"], example.get("intent"), source.name, line_of(example["text"]))
        if example.get("entities"):
            yield _entities(source.name, line_of(example["text"]))
            yield from rasa_lists.from_spans(example, source.name)
    yield from rasa_lists.from_json(source.document["rasa_nlu_data"], source.name)


def read_markdown(source: Source, options: Options) -> Rows:
    intent = list_heading = None
    uncommented = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source.text)
    for number, line in enumerate(map(str.strip, uncommented.split("\n")), 1):
        if line.startswith("##") and not line.startswith("###"):
            heading = MARKDOWN_INTENT.match(line)
            intent = heading[1].strip() if heading else None
            list_heading = rasa_lists.MARKDOWN_HEADING.match(line)
        elif intent is not None and not line.startswith("#"):
            yield from _bullet(line, "-*+", intent, source.name, number)
        elif list_heading and not line.startswith("#"):
            yield from rasa_lists.from_markdown(list_heading, line, source.name, number)


def _examples(examples: Any, intent: str, file: str) -> Rows:
    if isinstance(examples, str):
        for number, line in enumerate(examples.split("\n"), line_of(examples)):
            yield from _bullet(line.strip(), "-", intent, file, number)
        return
    for example in examples:
        fields = example if isinstance(example, dict) else {"text": example}
        if not isinstance(text := fields.get("text"), str):
            raise InscopeError(
                f"{place(file, line_of(example))}: {quoted(example)} is not a text. Write `examples: |` "
                "above it."
            )
        if isinstance(fields.get("metadata"), dict) and fields["metadata"].get("inscope") == "literal":
            yield Row(text, intent, file, line_of(text))  # `convert` marks text that only looks like markup
        else:
            yield from _without_markup(text, intent, file, line_of(text))


def _bullet(line: str, bullets: str, intent: str, file: str, number: int) -> Rows:
    if line.startswith(tuple(bullets)):
        yield from _without_markup(line[1:], intent, file, number)
    elif line:
        yield Finding("skipped", f"Skipped {quoted(line)}: an example starts with '- '.", file, number)


def _without_markup(text: str, intent: str, file: str, line: int) -> Rows:
    plain, entities = ENTITY.subn(r"\1", text)
    yield Row(plain, intent, file, line)
    if entities:
        yield _entities(file, line)
        yield from rasa_lists.from_markup(ENTITY.finditer(text), file, line)


def _entities(file: str, line: int) -> Finding:
    return Finding(
        "entities", "Entities were reduced to their text: only intents are learned.", file, line, "note"
    )
