"""Every format: how it is recognised, and what reads it."""

import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from inscope.data.readers import delimited, limits, parquet, records, workbook
from inscope.data.readers.markup import read_markup
from inscope.data.readers.platforms import (
    alexa,
    dialogflow,
    fasttext,
    lex,
    lex_v1,
    luis,
    nlpjs,
    rasa,
    rasa_project,
    snips,
    watson,
)
from inscope.data.readers.rows import NotData, Options, Rows
from inscope.data.readers.sources import STARTS_AS_JSON, YAML_SUFFIXES, Source, is_workbook
from inscope.errors import InscopeError

Input = TypeVar("Input")

# Matches, after any comments, a document marker, Rasa's version, a list of records or a key with children.
STARTS_AS_YAML = re.compile(
    r"(?:[ \t]*(?:#.*)?\r?\n)*+(?:---\s|%YAML|version: |- \w+: |[^\n,;\t]+:(?: +\[|\s*\n(?:- | +\S)))"
)
STARTS_AS_TABLE = re.compile(r"[^\n#:{\[]*[,;\t]")


class Format(NamedTuple, Generic[Input]):
    names: tuple[str, ...]  # the values of --format that allow it
    recognises: Callable[[Input], object]
    read: Callable[[Input, Options], Rows]
    generic: bool = False  # whether it is no platform's own, so that its texts may hold Rasa's markup


def _is_document(source: Source) -> bool:
    if STARTS_AS_JSON.match(source.text) or STARTS_AS_YAML.match(source.text):
        return True
    return source.suffix in (".json", *YAML_SUFFIXES) and not STARTS_AS_TABLE.match(source.text)


def _root(source: Source) -> dict[str, Any]:
    return source.document if _is_document(source) and isinstance(source.document, dict) else {}


def _has_root_key(*keys: str) -> Callable[[Source], bool]:
    """Recognise a document by a root key. A key that holds a list is ignored, as it may name an intent."""
    return lambda source: any(isinstance(_root(source).get(key), str | dict) for key in keys)


# The first format that recognises a file reads it.
FILE_FORMATS: list[Format[Source]] = [
    Format(("xlsx",), is_workbook, workbook.read_workbook, generic=True),
    Format(("parquet",), parquet.is_parquet, parquet.read_parquet, generic=True),
    Format(("jsonl",), records.is_json_lines, records.read_json_lines, generic=True),
    Format(("snips", "yaml"), snips.is_yaml, snips.read_yaml),
    Format(("rasa", "json"), _has_root_key("rasa_nlu_data"), rasa.read_json),
    Format(("rasa",), rasa.is_markdown, rasa.read_markdown),
    Format(("alexa", "json"), _has_root_key("interactionModel", "languageModel"), alexa.read_alexa),
    Format(("luis", "json"), _has_root_key("luis_schema_version"), luis.read_luis),
    Format(("clu", "json"), _has_root_key("projectFileVersion", "assets"), luis.read_clu),
    Format(("watson", "json"), lambda source: watson.is_skill(_root(source)), watson.read_watson),
    Format(("lex", "json"), lambda source: lex_v1.is_resource(_root(source)), lex_v1.read_resource),
    Format(("nlpjs", "json"), lambda source: nlpjs.is_corpus(_root(source)), nlpjs.read_corpus),
    Format(("snips", "json"), lambda source: snips.is_json(_root(source)), snips.read_json),
    Format(("rasa", "yaml"), lambda source: rasa.is_yaml(_root(source)), rasa.read_yaml),
    Format(("json", "yaml"), _is_document, records.read_document, generic=True),
    Format(("fasttext",), fasttext.is_fasttext, fasttext.read_fasttext, generic=True),
    Format(("csv", "tsv", "watson"), lambda source: True, delimited.read_delimited, generic=True),
]
# These exports consist of several files, which are read together.
FOLDER_FORMATS: list[Format[list[Source]]] = [
    Format(("dialogflow",), dialogflow.is_cx, dialogflow.read_cx),
    Format(("dialogflow",), dialogflow.is_es, dialogflow.read_es),
    Format(("lex",), lex.is_lex, lex.read_lex),
    Format(("alexa",), alexa.models_by_locale, alexa.read_skill),
    Format(("rasa",), rasa_project.project_roots, rasa_project.read_project),
]
FORMAT_NAMES = sorted(
    {name for known in FILE_FORMATS for name in known.names} | {known.names[0] for known in FOLDER_FORMATS}
)


def read_file(source: Source, options: Options) -> Rows:
    allowed = [known for known in FILE_FORMATS if options.format in (None, *known.names)]
    if not allowed:
        raise NotData(f"{source.name}: not a {options.format} export. Pass its whole zip or folder.")
    # The last allowed format is the fallback, and need not recognise the file.
    chosen = next((known for known in allowed[:-1] if known.recognises(source)), allowed[-1])
    rows = _read_checked(chosen, source, source.name, options)
    return read_markup(rows) if options.entity_markup and chosen.generic else rows


def stream_file(head: Source, lines: Iterable[str], options: Options) -> Rows | None:
    """Stream the rows of a table or of JSON Lines. Return None for a format that must be read whole."""
    if _has_an_object_per_line(head) or records.is_json_lines(head):
        return records.stream_json_lines(head, lines, options)
    if _is_document(head) or rasa.is_markdown(head) or fasttext.is_fasttext(head):
        return None
    return delimited.stream_delimited(head, lines, options)


def _has_an_object_per_line(head: Source) -> bool:
    """Recognise JSON Lines that has only one record, or a bad row among its first two."""
    lines = list(filter(None, map(str.strip, head.text.split("\n"))))
    if head.suffix in records.SUFFIXES and lines and lines[0].startswith("{"):
        return True
    objects = sum(line.startswith("{") and not line.endswith((",", "{", "[")) for line in lines)
    return objects > max(1, len(lines) / 2)


def read_export(sources: list[Source], name: str, options: Options) -> Rows | None:
    for known in FOLDER_FORMATS:
        if options.format in (None, *known.names) and known.recognises(sources):
            return _read_checked(known, sources, name, options)
    return None


def _read_checked(known: Format[Input], source: Input, name: str, options: Options) -> Rows:
    """Run a reader within the row limit. Readers do not validate structure, so their errors are worded here."""
    try:
        rows = known.read(source, options)
        yield from itertools.islice(rows, limits.ROWS.maximum)
        if next(rows, None):
            raise limits.ROWS.exceeded(name)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        cause = (
            f"the field {error} is missing" if isinstance(error, KeyError) else "a field has the wrong type"
        )
        advice = "Export it again, or name its --format" if options.labelled else "Export it again"
        raise InscopeError(f"{name}: cannot be read as {known.names[0]}: {cause}. {advice}.") from error
