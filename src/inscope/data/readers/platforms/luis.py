"""LUIS apps, and projects of its successor, Conversational Language Understanding."""

from collections.abc import Iterable, Sequence
from typing import Any

from inscope.data.findings import Finding
from inscope.data.readers.documents import line_of
from inscope.data.readers.platforms.languages import choose_language
from inscope.data.readers.platforms.word_lists import entity_lists, phrases, read_each
from inscope.data.readers.rows import Options, Row, Rows, no_examples
from inscope.data.readers.sources import Source
from inscope.errors import counted, quoted


def read_luis(source: Source, options: Options) -> Rows:
    app = source.document
    yield from _rows(app["utterances"], (intent["name"] for intent in app.get("intents", ())), source.name)
    if patterns := app.get("patterns"):
        message = f"Skipped {counted(len(patterns), 'pattern')}: a pattern is not something a user said."
        yield Finding("skipped", message, source.name, line_of(patterns), "note")
    yield from read_each(app.get("closedLists"), _closed_list, source.name)


def read_clu(source: Source, options: Options) -> Rows:
    assets, default = source.document["assets"], source.document.get("metadata", {}).get("language", "")
    by_language: dict[str, list[Any]] = {}
    for utterance in assets["utterances"]:
        by_language.setdefault((utterance.get("language") or default).lower(), []).append(utterance)
    language = yield from choose_language(by_language, options, source.name, default)
    training = []
    for utterance in by_language.get(language, ()):
        if str(utterance.get("dataset")).lower() == "test":
            message = f"Skipped {quoted(utterance['text'])}: it belongs to the project's test set."
            yield Finding("skipped", message, source.name, line_of(utterance["text"]))
        else:
            training.append(utterance)
    yield from _rows(training, (intent["category"] for intent in assets.get("intents", ())), source.name)
    yield from read_each(assets.get("entities"), lambda entity: _list_entity(entity, language), source.name)


def _rows(utterances: Sequence[Any], intents: Iterable[str], file: str) -> Rows:
    for utterance in utterances:
        text, intent = utterance["text"], utterance.get("intent")
        yield Row(text, intent, file, line_of(text), _is_none(intent))
    used = {utterance.get("intent") for utterance in utterances}
    for intent in intents:
        if intent not in used and not _is_none(intent):
            yield no_examples(intent, file, line_of(intent))


def _is_none(intent: str | None) -> bool:
    return (intent or "").lower() == "none"


def _closed_list(entity: Any) -> Rows:
    values = ((value["canonicalForm"], value.get("list")) for value in entity["subLists"] or ())
    yield from entity_lists(entity["name"], values)


def _list_entity(entity: Any, language: str) -> Rows:
    def synonyms(value: Any) -> list[str]:
        groups = (group for group in value.get("synonyms") or () if _is_in(language, group))
        return [phrase for group in groups for phrase in phrases(group["values"])]

    values = (entity.get("list") or {}).get("sublists") or ()
    yield from entity_lists(entity["category"], ((value["listKey"], synonyms(value)) for value in values))


def _is_in(language: str, synonyms: Any) -> bool:
    """A tag such as "en" matches "en-us", and a missing tag matches any."""
    tag = (synonyms.get("language") or "").lower()
    return tag.startswith(language) or language.startswith(tag)
