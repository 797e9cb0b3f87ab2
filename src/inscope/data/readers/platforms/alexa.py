"""Alexa interaction models."""

import re
from typing import Any

from inscope.data.readers.platforms.amazon import read_samples, slot_types
from inscope.data.readers.platforms.languages import choose_language
from inscope.data.readers.platforms.word_lists import entity_lists, read_each
from inscope.data.readers.rows import Options, Rows
from inscope.data.readers.sources import Source

MODEL_PATH = re.compile(r"(?:.*/)?(?:custom|models)/([a-z]{2}-[A-Z]{2})\.json")


def read_alexa(source: Source, options: Options) -> Rows:
    model = source.document.get("interactionModel", source.document)["languageModel"]
    for intent in model["intents"]:
        types = slot_types(intent.get("slots"), "type")
        yield from read_samples(intent, intent.get("samples") or (), types, source.name)
    yield from read_each(model.get("types"), _slot_type, source.name)


def models_by_locale(sources: list[Source]) -> dict[str, Source]:
    return {match[1]: source for source in sources if (match := MODEL_PATH.fullmatch(str(source.path)))}


def read_skill(sources: list[Source], options: Options) -> Rows:
    models = models_by_locale(sources)
    folder = next(iter(models.values())).folder
    locale = yield from choose_language(models, options, folder)
    yield from read_alexa(models[locale], options)


def _slot_type(kind: Any) -> Rows:
    values = kind.get("values") or (kind.get("valueSupplier") or {}).get("values") or ()
    names = (value["name"] for value in values)
    yield from entity_lists(kind["name"], ((name["value"], name.get("synonyms")) for name in names))
