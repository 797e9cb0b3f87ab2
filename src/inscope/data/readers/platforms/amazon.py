"""What Alexa and both versions of Lex share: samples with `{slot}` placeholders."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from inscope.data.readers.documents import line_of
from inscope.data.readers.rows import EntityType, Row, Rows, Slot, no_examples
from inscope.data.readers.templates import slots_in

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
FALLBACK = "AMAZON.FallbackIntent"


def read_samples(
    intent: Mapping[str, Any], samples: Sequence[str], types: Mapping[str, str | None], file: str
) -> Rows:
    """Yield a template for each sample. `types` gives each slot's type."""

    def slot(placeholder: re.Match[str]) -> Slot:
        literal, _, name = placeholder[1].rpartition("|")  # as in {red|Colour}
        return Slot(name.strip(), types.get(name.strip()), literal or None)

    name = intent["name"]
    fallback = FALLBACK in (name, intent.get("parentIntentSignature"))
    contexts = frozenset(str(context["name"]) for context in intent.get("inputContexts") or ())
    for sample in samples:
        slots = slots_in(sample, PLACEHOLDER, slot)
        yield Row(sample, name, file, line_of(sample), fallback, contexts=contexts, slots=slots)
    if not samples and not fallback:
        yield no_examples(name, file, line_of(name))
    yield from map(EntityType, filter(None, types.values()))


def slot_types(slots: Iterable[Any] | None, key: str) -> dict[str, str | None]:
    return {slot["name"]: (slot.get(key) or "").strip() or None for slot in slots or ()}
