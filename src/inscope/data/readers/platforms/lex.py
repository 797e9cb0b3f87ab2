"""Amazon Lex V2 exports: BotLocales/LOCALE/Intents/INTENT/Intent.json, with slots and their types beside."""

from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from inscope.data.readers.platforms.amazon import read_samples, slot_types
from inscope.data.readers.platforms.languages import choose_language
from inscope.data.readers.platforms.word_lists import entity_lists, patterns, read_each
from inscope.data.readers.rows import Options, Rows
from inscope.data.readers.sources import Source, matching

INTENTS = "Intents/*/Intent.json"


def is_lex(sources: list[Source]) -> bool:
    return bool(matching(sources, INTENTS))


def read_lex(sources: list[Source], options: Options) -> Rows:
    locales = {source.path.parents[2].name for source in matching(sources, INTENTS)}
    locale = yield from choose_language(locales, options, sources[0].folder)
    slots: dict[PurePosixPath, list[Any]] = defaultdict(list)
    for source in matching(sources, "Slots/*/Slot.json"):
        slots[source.path.parents[2]].append(source.document)
    for source in matching(sources, INTENTS):
        if source.path.parents[2].name == locale:
            samples = [sample["utterance"] for sample in source.document.get("sampleUtterances") or ()]
            types = slot_types(slots[source.path.parent], "slotTypeName")
            yield from read_samples(source.document, samples, types, source.name)
    for source in matching(sources, "SlotTypes/*/SlotType.json"):
        if source.path.parents[2].name == locale:
            yield from read_each([source.document], _slot_type, source.name)


def _slot_type(kind: Any) -> Rows:
    values = (
        (value["sampleValue"]["value"], [synonym["value"] for synonym in value.get("synonyms") or ()])
        for value in kind.get("slotTypeValues") or ()
    )
    yield from entity_lists(kind["name"], values)
    if regex := (kind.get("valueSelectionSetting") or {}).get("regexFilter"):
        yield from patterns(kind["name"], [regex["pattern"]])
