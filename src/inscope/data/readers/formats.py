"""Every format: how it is recognised, and what reads it."""

import re
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from inscope.data.readers import delimited, parquet, records, workbook
from inscope.data.readers.platforms import alexa, dialogflow, fasttext, lex, luis, rasa, watson
from inscope.data.readers.rows import NotData, Options, Rows
from inscope.data.readers.sources import STARTS_AS_JSON, Source, is_workbook
from inscope.errors import InscopeError

Input = TypeVar("Input")

DATA_SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".xlsx",
    ".parquet",
    ".json",
    ".jsonl",
    ".ndjson",
    ".yml",
    ".yaml",
    ".md",
}
# After any comments: a document marker, Rasa's version, a list of records, or a key with more under it.
STARTS_AS_YAML = re.compile(
    r"(?:[ \t]*(?:#.*)?\r?\n)*+(?:---\s|%YAML|version: |- \w+: |[^\n,;\t]+:(?: +\[|\s*\n(?:- | +\S)))"
)


class Format(NamedTuple, Generic[Input]):
    names: tuple[str, ...]  # the values of --format that allow it
    recognises: Callable[[Input], object]
    read: Callable[[Input, Options], Rows]


def _is_document(source: Source) -> bool:
    if source.path.suffix.lower() in (".json", ".yml", ".yaml") and "," not in source.text.partition("\n")[0]:
        return True
    return bool(STARTS_AS_JSON.match(source.text) or STARTS_AS_YAML.match(source.text))


def _has(*keys: str) -> Callable[[Source], bool]:
    """Recognise a JSON or YAML document by any of these keys at its root."""
    return lambda source: (
        _is_document(source)
        and isinstance(source.document, dict)
        and any(key in source.document for key in keys)
    )


# The first to recognise a file reads it.
FILES: list[Format[Source]] = [
    Format(("xlsx",), is_workbook, workbook.read_workbook),
    Format(("parquet",), parquet.is_parquet, parquet.read_parquet),
    Format(("jsonl",), records.is_json_lines, records.read_json_lines),
    Format(("rasa", "json"), _has("rasa_nlu_data"), rasa.read_json),
    Format(("rasa",), rasa.is_markdown, rasa.read_markdown),
    Format(("alexa", "json"), _has("interactionModel", "languageModel"), alexa.read_alexa),
    Format(("luis", "json"), _has("luis_schema_version"), luis.read_luis),
    Format(("clu", "json"), _has("projectFileVersion", "assets"), luis.read_clu),
    Format(("watson", "json"), lambda s: _has("intents")(s) and watson.is_skill(s), watson.read_watson),
    Format(("rasa", "yaml"), lambda s: _is_document(s) and rasa.is_yaml(s), rasa.read_yaml),
    Format(("json", "yaml"), _is_document, records.read_document),
    Format(("fasttext",), fasttext.is_fasttext, fasttext.read_fasttext),
    Format(("csv", "tsv", "watson"), lambda source: True, delimited.read_delimited),
]
# Exports whose files make sense only together.
FOLDERS: list[Format[list[Source]]] = [
    Format(("dialogflow",), dialogflow.is_cx, dialogflow.read_cx),
    Format(("dialogflow",), dialogflow.is_es, dialogflow.read_es),
    Format(("lex",), lex.is_lex, lex.read_lex),
    Format(("alexa",), alexa.models_by_locale, alexa.read_skill),
    Format(("rasa",), rasa.training_files, rasa.read_project),
]
FORMAT_NAMES = sorted(
    {name for known in FILES for name in known.names} | {known.names[0] for known in FOLDERS}
)


def read_file(source: Source, options: Options) -> Rows:
    allowed = [known for known in FILES if options.format in (None, *known.names)]
    if not allowed:
        raise NotData(f"{source.name}: not a {options.format} export. Pass its whole zip or folder.")
    # The last that --format allows is taken on trust.
    chosen = next((known for known in allowed[:-1] if known.recognises(source)), allowed[-1])
    return _explained(chosen, source, source.name, options)


def read_export(sources: list[Source], name: str, options: Options) -> Rows | None:
    for known in FOLDERS:
        if options.format in (None, *known.names) and known.recognises(sources):
            return _explained(known, sources, name, options)
    return None


def _explained(known: Format[Input], source: Input, name: str, options: Options) -> Rows:
    """Readers take a platform's shape for granted; a file of another shape fails here, in one way."""
    try:
        yield from known.read(source, options)
    except (KeyError, TypeError, AttributeError) as error:
        cause = (
            f"the field {error} is missing" if isinstance(error, KeyError) else "a field has the wrong type"
        )
        raise InscopeError(
            f"{name}: cannot be read as {known.names[0]}: {cause}. Export it again, or name its --format."
        ) from error
