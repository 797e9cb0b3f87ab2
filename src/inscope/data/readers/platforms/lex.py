"""Amazon Lex V2 exports: BotLocales/LOCALE/Intents/INTENT/Intent.json, with slots and their types beside."""

from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from inscope.data.readers.platforms.languages import choose_language
from inscope.data.readers.platforms.slots import FALLBACK, read_samples
from inscope.data.readers.platforms.word_lists import entity_lists, read_each
from inscope.data.readers.rows import Options, Rows
from inscope.data.readers.sources import Source, matching

INTENTS = "Intents/*/Intent.json"


def is_lex(sources: list[Source]) -> bool:
    return bool(matching(sources, INTENTS))


def read_lex(sources: list[Source], options: Options) -> Rows:
    locales = {source.path.parents[2].name for source in matching(sources, INTENTS)}
    locale = yield from choose_language(locales, options, sources[0].folder)
    types = {
        source.document["name"]: [
            value["sampleValue"]["value"] for value in source.document.get("slotTypeValues") or ()
        ]
        for source in matching(sources, "SlotTypes/*/SlotType.json")
        if source.path.parents[2].name == locale
    }
    values: dict[PurePosixPath, dict[str, list[str]]] = defaultdict(dict)
    for source in matching(sources, "Slots/*/Slot.json"):
        slot = source.document
        values[source.path.parents[2]][slot["name"]] = types.get(slot.get("slotTypeName"), [])
    for source in matching(sources, INTENTS):
        if source.path.parents[2].name == locale:
            intent = source.document
            samples = [sample["utterance"] for sample in intent.get("sampleUtterances") or ()]
            fallback = intent.get("parentIntentSignature") == FALLBACK
            yield from read_samples(
                intent["name"], samples, values[source.path.parent], source.name, fallback
            )
    for source in matching(sources, "SlotTypes/*/SlotType.json"):
        if source.path.parents[2].name == locale:
            yield from read_each([source.document], _slot_type, source.name)


def _slot_type(kind: Any) -> Rows:
    values = (
        (value["sampleValue"]["value"], [synonym["value"] for synonym in value.get("synonyms") or ()])
        for value in kind.get("slotTypeValues") or ()
    )
    yield from entity_lists(kind["name"], values)
