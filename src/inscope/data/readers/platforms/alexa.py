"""Alexa interaction models."""

import re
from typing import Any

from inscope.data.readers.platforms.languages import choose_language
from inscope.data.readers.platforms.slots import FALLBACK, read_samples
from inscope.data.readers.platforms.word_lists import entity_lists, read_each
from inscope.data.readers.rows import Options, Rows
from inscope.data.readers.sources import Source

MODEL_PATH = re.compile(r"(?:.*/)?(?:custom|models)/([a-z]{2}-[A-Z]{2})\.json")


def read_alexa(source: Source, options: Options) -> Rows:
    model = source.document.get("interactionModel", source.document)["languageModel"]
    types = {
        kind["name"]: [value["name"]["value"] for value in kind.get("values") or ()]
        for kind in model.get("types") or ()
    }
    for intent in model["intents"]:
        values = {slot["name"]: types.get(slot.get("type"), []) for slot in intent.get("slots") or ()}
        name = intent["name"]
        yield from read_samples(name, intent.get("samples") or (), values, source.name, name == FALLBACK)
    yield from read_each(model.get("types"), _slot_type, source.name)


def models_by_locale(sources: list[Source]) -> dict[str, Source]:
    return {match[1]: source for source in sources if (match := MODEL_PATH.fullmatch(str(source.path)))}


def read_skill(sources: list[Source], options: Options) -> Rows:
    models = models_by_locale(sources)
    folder = next(iter(models.values())).folder
    locale = yield from choose_language(models, options, folder)
    yield from read_alexa(models[locale], options)


def _slot_type(kind: Any) -> Rows:
    names = (value["name"] for value in kind.get("values") or ())
    yield from entity_lists(kind["name"], ((name["value"], name.get("synonyms")) for name in names))
