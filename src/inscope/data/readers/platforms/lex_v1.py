"""Amazon Lex V1: a bot, an intent or a slot type, as the console exports it or as the API returns it."""

from typing import Any

from inscope.data.findings import Finding
from inscope.data.readers.documents import line_of
from inscope.data.readers.platforms.amazon import read_samples, slot_types
from inscope.data.readers.platforms.word_lists import entity_lists, patterns, read_each
from inscope.data.readers.rows import NotData, Options, Rows
from inscope.data.readers.sources import STARTS_AS_JSON, Source
from inscope.errors import listing

INTENT_KEYS = {"sampleUtterances", "parentIntentSignature", "fulfillmentActivity"}
SLOT_TYPE_KEYS = {"enumerationValues", "parentSlotTypeSignature"}


def is_resource(root: Any) -> bool:
    resource = root.get("resource", root) if isinstance(root, dict) else None
    if not isinstance(resource, dict) or not isinstance(resource.get("name"), str):
        return False
    if isinstance(root.get("metadata"), dict) and root["metadata"].get("importType") == "LEX":
        return True
    intents = resource["intents"] if isinstance(resource.get("intents"), list) else ()
    is_bot = any(isinstance(each, dict) and each.keys() & {*INTENT_KEYS, "intentVersion"} for each in intents)
    return is_bot or bool(resource.keys() & (INTENT_KEYS | SLOT_TYPE_KEYS))


def read_resource(source: Source, options: Options) -> Rows:
    if not STARTS_AS_JSON.match(source.text) or not is_resource(source.document):
        raise NotData(f"{source.name}: not a lex export. Pass its whole zip or folder.")
    resource = source.document.get("resource", source.document)
    intents = [resource] if resource.keys() & INTENT_KEYS else resource.get("intents") or []
    if absent := [intent["intentName"] for intent in intents if "name" not in intent]:
        message = f"It only names the intents {listing(absent)}. Their examples are in files of their own."
        yield Finding("skipped", message, source.name, line_of(absent), "note")
    for intent in intents:
        if "name" in intent:
            samples = intent.get("sampleUtterances") or ()
            texts = [
                each["utterance"] if isinstance(each, dict) else each for each in samples
            ]  # V2 wraps them
            yield from read_samples(intent, texts, slot_types(intent.get("slots"), "slotType"), source.name)
    kinds = [resource] if resource.keys() & SLOT_TYPE_KEYS else resource.get("slotTypes")
    yield from read_each(kinds, _slot_type, source.name)


def _slot_type(kind: Any) -> Rows:
    values = ((value["value"], value.get("synonyms")) for value in kind.get("enumerationValues") or ())
    yield from entity_lists(kind["name"], values)
    settings = kind.get("slotTypeConfigurations") or ()
    yield from patterns(kind["name"], [each["regexConfiguration"]["pattern"] for each in settings])
