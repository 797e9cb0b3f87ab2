"""Rasa's training data: YAML, the older JSON and Markdown, and whole projects."""

import re
from typing import Any

from inscope.data.findings import Finding, place
from inscope.data.readers.documents import line_of
from inscope.data.readers.rows import Options, Row, Rows, no_examples
from inscope.data.readers.sources import Source
from inscope.errors import InscopeError

# [text](entity), [text]{"entity": ...} and [text][{...}, {...}]
ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]*\}\s*\])")
MARKDOWN_INTENT = re.compile(r"^##[ \t]*intent[ \t]*:(.*)", re.MULTILINE)
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
PROJECT_FILES = ("domain.yml", "domain.yaml", "config.yml", "config.yaml")


def is_yaml(source: Source) -> bool:
    keys = ("nlu", "stories", "rules", "responses")
    sections = [source.document.get(key) for key in keys] if isinstance(source.document, dict) else []
    return any(isinstance(item, dict) for items in sections if isinstance(items, list) for item in items)


def is_markdown(source: Source) -> bool:
    return source.text.lstrip().startswith(("#", "<!--")) and bool(MARKDOWN_INTENT.search(source.text))


def read_yaml(source: Source, options: Options) -> Rows:
    blocks = source.document.get("nlu") if source.document else None
    for block in blocks if isinstance(blocks, list) else ():  # in endpoints.yml, `nlu` is a map
        if "intent" in block:
            intent = block["intent"]
            rows = list(_examples(block.get("examples") or "", intent, source.name))
            yield from rows or [no_examples(intent, source.name, line_of(intent))]
        elif not {"synonym", "regex", "lookup"} & set(block):
            message = f"Skipped {block!r:.80}: it names no intent."
            yield Finding("skipped_row", message, source.name, line_of(block))


def read_json(source: Source, options: Options) -> Rows:
    for example in source.document["rasa_nlu_data"].get("common_examples") or ():
        yield Row(example["text"], example.get("intent"), source.name, line_of(example["text"]))
        if example.get("entities"):
            yield _entities(source.name, line_of(example["text"]))


def read_markdown(source: Source, options: Options) -> Rows:
    intent = None
    uncommented = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source.text)
    for number, line in enumerate(map(str.strip, uncommented.split("\n")), 1):
        if line.startswith("##") and not line.startswith("###"):
            heading = MARKDOWN_INTENT.match(line)
            intent = heading[1].strip() if heading else None
        elif intent is not None and not line.startswith("#"):
            yield from _bullet(line, "-*+", intent, source.name, number)


def training_files(sources: list[Source]) -> list[Source]:
    """What a project has under data/. Its tests/ must not be trained on."""
    roots = [source.path.parent for source in sources if source.path.name in PROJECT_FILES]
    if not roots:
        return []
    data = min(roots, key=lambda root: len(root.parts)) / "data"
    files = [source for source in sources if source.path.is_relative_to(data)]
    return files if any(source.path.suffix in READERS for source in files) else []


def read_project(sources: list[Source], options: Options) -> Rows:
    for source in training_files(sources):
        suffix = source.path.suffix
        if suffix in READERS and (suffix != ".json" or "rasa_nlu_data" in source.document):
            yield from READERS[suffix](source, options)
        else:
            yield Finding("skipped_file", "Skipped: not Rasa's training data.", source.name, severity="note")


def _examples(examples: Any, intent: str, file: str) -> Rows:
    if isinstance(examples, str):
        for number, line in enumerate(examples.split("\n"), line_of(examples)):
            yield from _bullet(line.strip(), "-", intent, file, number)
        return
    for example in examples:
        fields = example if isinstance(example, dict) else {"text": example}
        if not isinstance(text := fields.get("text"), str):
            raise InscopeError(
                f"{place(file, line_of(example))}: {example!r:.80} is not a text. Write `examples: |` "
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
        yield Finding("skipped_row", f"Skipped {line!r:.80}: an example starts with '- '.", file, number)


def _without_markup(text: str, intent: str, file: str, line: int) -> Rows:
    plain, entities = ENTITY.subn(r"\1", text)
    yield Row(plain, intent, file, line)
    if entities:
        yield _entities(file, line)


def _entities(file: str, line: int) -> Finding:
    return Finding(
        "entities", "Entities were reduced to their text: only intents are learned.", file, line, "note"
    )


READERS = {".yml": read_yaml, ".yaml": read_yaml, ".json": read_json, ".md": read_markdown}
