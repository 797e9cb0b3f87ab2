"""The entity types that a Rasa project names outside its training data."""

from pathlib import PurePosixPath
from typing import Any

from inscope.data.readers.platforms.word_lists import or_skipped, phrases
from inscope.data.readers.rows import EntityType, Rows
from inscope.data.readers.sources import YAML_SUFFIXES, Source

# With no `dimensions`, Duckling extracts all that it knows. These are the ones that inscope can parse.
DEFAULT_DIMENSIONS = ["amount-of-money", "email", "number", "time"]


def read_entity_types(sources: list[Source], root: PurePosixPath) -> Rows:
    """Read the domain's `entities`, and Duckling's dimensions from the config's pipeline."""
    for source in sources:
        if source.suffix in YAML_SUFFIXES and source.path.is_relative_to(root):
            top = source.path.relative_to(root).parts[0]
            if top.startswith("domain") or top in ("config.yml", "config.yaml"):
                yield from or_skipped(_types(source), source.path.name, source.name)


def _types(source: Source) -> Rows:
    document: Any = source.document or {}
    for entity in document.get("entities") or ():
        yield from map(EntityType, entity if isinstance(entity, dict) else phrases([entity]))
    pipeline = document.get("pipeline")
    for component in pipeline if isinstance(pipeline, list) else ():
        if "duckling" in component["name"].lower():
            dimensions = component.get("dimensions")
            yield from map(
                EntityType, phrases(dimensions if isinstance(dimensions, list) else DEFAULT_DIMENSIONS)
            )
