"""Dialogflow ES and CX agents: a file for each intent, and one for its phrases in each language."""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from inscope.data.findings import Finding
from inscope.data.readers.documents import line_of
from inscope.data.readers.platforms.dialogflow_lists import read_entities
from inscope.data.readers.platforms.languages import choose_language
from inscope.data.readers.rows import Options, Row, Rows, no_examples
from inscope.data.readers.sources import Source, matching

ES_PHRASES = re.compile(r"(.*)_usersays_([\w-]+)")
CX_PHRASES = "intents/*/trainingPhrases/*.json"

Phrases = dict[str, dict[PurePosixPath, Source]]  # keyed by language, then by the intent file's path


def is_es(sources: list[Source]) -> bool:
    return any(ES_PHRASES.fullmatch(source.path.stem) for source in matching(sources, "*.json"))


def is_cx(sources: list[Source]) -> bool:
    return bool(matching(sources, CX_PHRASES))


def read_es(sources: list[Source], options: Options) -> Rows:
    phrases: Phrases = defaultdict(dict)
    others = []
    for source in matching(sources, "*.json"):
        if match := ES_PHRASES.fullmatch(source.path.stem):
            phrases[match[2]][source.path.with_name(f"{match[1]}.json")] = source
        else:
            others.append(source)
    folders = {path.parent for files in phrases.values() for path in files}
    intents = [source for source in others if source.path.parent in folders]
    return _read_agent(sources, intents, phrases, options, "name", "fallbackIntent")


def read_cx(sources: list[Source], options: Options) -> Rows:
    intents = {source.path.parent: source for source in matching(sources, "intents/*/*.json")}
    phrases: Phrases = defaultdict(dict)
    for source in matching(sources, CX_PHRASES):
        intent = intents.get(source.path.parents[1], source)
        phrases[source.path.stem][intent.path] = source
    return _read_agent(sources, list(intents.values()), phrases, options, "displayName", "isFallback")


def _read_agent(
    sources: list[Source], intents: list[Source], phrases: Phrases, options: Options, name: str, flag: str
) -> Rows:
    agents = [source for source in matching(sources, "agent.json") if source not in intents]
    agent = agents[0].document if agents else {}
    default = agent.get("language") or agent.get("defaultLanguageCode")
    language = yield from choose_language(phrases, options, sources[0].folder, default)
    for intent in intents:
        label, fallback = intent.document[name], bool(intent.document.get(flag))
        source = phrases[language].pop(intent.path, None)
        rows = [_row(phrase, label, source.name, fallback) for phrase in _phrases(source)] if source else []
        yield from rows if rows or fallback else [no_examples(label, intent.name, line_of(label))]
    for orphan in phrases[language].values():
        yield Finding("skipped", "Skipped: the file that names its intent is missing.", orphan.name)
    yield from read_entities(sources, language)


def _phrases(source: Source) -> list[Any]:
    return (
        source.document if isinstance(source.document, list) else source.document.get("trainingPhrases", [])
    )


def _row(phrase: dict[str, Any], label: str, file: str, fallback: bool) -> Row:
    pieces = [part.get("text", "") for part in phrase["data" if "data" in phrase else "parts"]]
    return Row("".join(pieces), label, file, line_of(pieces), fallback)
