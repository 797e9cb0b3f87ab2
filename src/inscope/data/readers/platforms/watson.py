"""Watson Assistant's dialog skills. Its CSV is an ordinary table with no header."""

from typing import Any

from inscope.data.dataset import WordList
from inscope.data.readers.documents import line_of
from inscope.data.readers.platforms.word_lists import list_name, phrases, read_each
from inscope.data.readers.rows import Options, Row, Rows, no_examples
from inscope.data.readers.sources import Source


def is_skill(root: dict[str, Any]) -> bool:
    intents = root.get("intents")
    return isinstance(intents, list) and any(
        isinstance(intent, dict) and {"intent", "examples"} <= intent.keys() for intent in intents
    )


def read_watson(source: Source, options: Options) -> Rows:
    for intent in source.document["intents"]:
        name, examples = intent["intent"], intent.get("examples")
        if not examples:
            yield no_examples(name, source.name, line_of(name))
        for example in examples or ():
            text = example if isinstance(example, str) else example["text"]
            yield Row(text, name, source.name, line_of(text))
    for example in source.document.get("counterexamples") or ():
        yield Row(example["text"], "out_of_scope", source.name, line_of(example["text"]), fallback=True)
    yield from read_each(source.document.get("entities"), _entity, source.name)


def _entity(entity: Any) -> Rows:
    """One list a value. An entity's values steer the dialog, so one cannot stand in for another."""
    name = list_name("entity", entity["entity"])
    for value in entity.get("values") or ():
        if not value.get("patterns"):  # such a value is the name of a regular expression
            members = phrases([value["value"]]) + phrases(value.get("synonyms"))
            yield WordList(
                list_name(name, value["value"]), members, entity["entity"].strip(), value["value"].strip()
            )
