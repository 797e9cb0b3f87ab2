"""The entity entries of a Dialogflow ES or CX agent → word lists and patterns."""

import re

from inscope.data.readers.platforms.word_lists import entity_lists, or_skipped, patterns
from inscope.data.readers.rows import EntityType, Rows
from inscope.data.readers.sources import Source, matching

ES_ENTRIES = re.compile(r"(.*)_entries_([\w-]+)")
REFERENCE = re.compile(r"(?<!\S)@\w")  # a composite entry names other entities, as in "@sys.number days"


def read_entities(sources: list[Source], language: str) -> Rows:
    by_path = {source.path: source for source in sources}
    for source in matching(sources, "*.json"):
        path = source.path
        if path.match("entityTypes/*/entities/*"):
            name, tag, folder = path.parents[1].name, path.stem, path.parents[1]
        elif path.match("entities/*") and (match := ES_ENTRIES.fullmatch(path.stem)):
            name, tag, folder = match[1], match[2], path.parent
        else:
            continue
        if tag.lower() == language.lower():
            definition = by_path.get(folder / f"{name}.json")
            yield from or_skipped(_entity(name, definition, source), name, source.name)


def _entity(name: str, definition: Source | None, source: Source) -> Rows:
    settings = definition.document if definition else {}
    name = settings.get("displayName") or name  # a CX folder's name is escaped
    entries = source.document if isinstance(source.document, list) else source.document.get("entities", [])
    if settings.get("isRegexp") or settings.get("kind") == "KIND_REGEXP":
        yield EntityType(name)
        yield from patterns(name, [entry["value"] for entry in entries])
        return
    plain = (entry for entry in entries if not REFERENCE.search(entry["value"]))
    yield from entity_lists(name, ((entry["value"], entry.get("synonyms")) for entry in plain))
