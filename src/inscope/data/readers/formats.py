"""Paths → Dataset: how each format is recognised, and what reads it."""

import itertools
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from inscope.data.dataset import Dataset
from inscope.data.findings import Finding
from inscope.data.readers import limits, parquet, records, tables, workbook
from inscope.data.readers.inputs import (
    DATA_SUFFIX,
    STARTS_AS_JSON,
    YAML_SUFFIXES,
    Source,
    is_workbook,
    open_path,
)
from inscope.data.readers.platforms import (
    amazon,
    dialogflow,
    luis,
    nlpjs,
    rasa,
    rasa_project,
    snips,
    watson,
)
from inscope.data.readers.rows import Definition, Item, NotData, Options, Row, Rows, collect
from inscope.data.readers.spans import read_markup
from inscope.data.readers.templates import fill_templates
from inscope.data.relabelling import with_last_labels
from inscope.errors import InscopeError, explains_missing_packages, listing, look_up

Input = TypeVar("Input")

# Matches, after any comments, a document marker, Rasa's version, a list of records or a key with children.
STARTS_AS_YAML = re.compile(
    r"(?:[ \t]*(?:#.*)?\r?\n)*+(?:---\s|%YAML|version: |- \w+: |[^\n,;\t]+:(?: +\[|\s*\n(?:- | +\S)))"
)
# In JSON, a record, a list or a string that follows a comma and is no key. In YAML, a dash.
LIST_ITEM = re.compile(rb',\s*+(?:[{\[]|"[^"]*+"\s*+(?!:))|\n(?:\{| *+- )')
SPLIT_NAMES = "tests?|valid|validation|val|dev"
TEST_SPLIT = re.compile(rf"(^|/)({SPLIT_NAMES})([./]|-\d|_data\b|_?set\b)", re.IGNORECASE)
PAIRED_SPLIT = re.compile(rf"(?<![a-z])({SPLIT_NAMES})(?![a-z])")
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
    Format(("alexa", "json"), _has_root_key("interactionModel", "languageModel"), amazon.read_alexa),
    Format(("luis", "json"), _has_root_key("luis_schema_version"), luis.read_luis),
    Format(("clu", "json"), _has_root_key("projectFileVersion", "assets"), luis.read_clu),
    Format(("watson", "json"), lambda source: watson.is_skill(_root(source)), watson.read_watson),
    Format(("lex", "json"), lambda source: amazon.is_lex_v1(_root(source)), amazon.read_lex_v1),
    Format(("nlpjs", "json"), lambda source: nlpjs.is_corpus(_root(source)), nlpjs.read_corpus),
    Format(("snips", "json"), lambda source: snips.is_json(_root(source)), snips.read_json),
    Format(("rasa", "yaml"), lambda source: rasa.is_yaml(_root(source)), rasa.read_yaml),
    Format(("json", "yaml"), _is_document, records.read_document, generic=True),
    Format(("fasttext",), records.is_fasttext, records.read_fasttext, generic=True),
    Format(("csv", "tsv", "watson"), lambda source: True, tables.read_delimited, generic=True),
]
# These exports consist of several files, which are read together.
FOLDER_FORMATS: list[Format[list[Source]]] = [
    Format(("dialogflow",), dialogflow.is_cx, dialogflow.read_cx),
    Format(("dialogflow",), dialogflow.is_es, dialogflow.read_es),
    Format(("lex",), amazon.is_lex_v2, amazon.read_lex_v2),
    Format(("alexa",), amazon.models_by_locale, amazon.read_skill),
    Format(("rasa",), rasa_project.project_roots, rasa_project.read_project),
]
FORMAT_NAMES = sorted(
    {name for known in FILE_FORMATS for name in known.names} | {known.names[0] for known in FOLDER_FORMATS}
)


@explains_missing_packages
def read(
    *paths: str | os.PathLike[str],
    format: str | None = None,
    text_column: str | None = None,
    intent_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    language: str | None = None,
    out_of_scope: Collection[str] | None = None,
    entity_markup: bool = False,
) -> Dataset:
    """Read labelled messages from files, folders and zips, each recognised by its content.

    A label in a later path, or further down a queue, replaces the one that its message had before.

    Args:
        format: The format, where the content leaves doubt.
        text_column, intent_column: A column's name, or its number from 1.
        sheet: The sheet of a workbook.
        encoding: The encoding of text files. By default it is guessed for those that are not UTF-8.
        language: The language to take from an export that has several.
        out_of_scope: The labels that mean out of scope, in place of the usual ones.
        entity_markup: Whether the texts of tables and records hold Rasa's markup, as in `[Paris](city)`.
    """
    if format:
        format = look_up({name: name for name in FORMAT_NAMES}, format.lower(), "format")
    options = Options(format, text_column, intent_column, sheet, language, entity_markup=entity_markup)
    position: dict[str, int] = {}  # for each file, that of its path

    def rows() -> Rows:
        for number, path in enumerate(paths):
            for row in read_rows(Path(path), options, encoding):
                if isinstance(row, Row):
                    position[row.file] = number
                yield row

    dataset = collect(
        fill_templates(rows()), [out_of_scope] if isinstance(out_of_scope, str) else out_of_scope
    )
    if len(paths) > 1:
        dataset = with_last_labels(
            dataset, lambda earlier, later: position[earlier.file] < position[later.file]
        )
    return dataset


def read_rows(path: Path, options: Options, encoding: str | None = None) -> Rows:
    opened = open_path(path, encoding)
    if isinstance(opened, Source):
        limits.ROWS.enforce(_count_rows(opened), opened.name)
        rows = _read_file(opened, options)
    else:
        rows = _read_export(opened, str(path), options) or _read_each(opened, str(path), options)
    has_lists = False
    for row in rows:
        yield row
        has_lists |= isinstance(row, Definition)
        if isinstance(row, Row):
            yield from rows
            break
    else:
        yield Finding(
            "empty", "No examples were found in it.", str(path), 0, "note" if has_lists else "warning"
        )
    for source in [opened] if isinstance(opened, Source) else opened:
        yield from source.findings


def _read_each(sources: list[Source], folder: str, options: Options) -> Rows:
    data = (source for source in sources if DATA_SUFFIX.fullmatch(source.suffix) and source.suffix != ".txt")
    limits.ROWS.enforce(sum(map(_count_rows, data)), folder)
    rows: list[Item] = []
    for source in sources:
        try:
            if not DATA_SUFFIX.fullmatch(source.suffix):
                raise NotData("it has no extension of a data file. To read it, name it on its own.")
            no_rows = Finding("skipped", "Skipped: it holds no examples.", source.name, severity="note")
            rows += list(_read_file(source, options)) or [no_rows]
        except InscopeError as error:
            if not isinstance(error, NotData) and source.suffix != ".txt":  # most .txt files are not data
                raise
            reason = str(error).removeprefix(source.name).lstrip(":, ")
            rows.append(Finding("skipped", f"Skipped: {reason}", source.name))
        limits.ROWS.enforce(len(rows), folder)
    wanted = Row | Definition if options.labelled else Row
    if not any(isinstance(row, wanted) for row in rows):
        advice = next((row for row in rows if isinstance(row, Finding) and row.severity == "warning"), None)
        raise InscopeError(f"No examples were found in {folder}. {advice or 'Pass a table or an export.'}")
    if options.labelled:
        with_examples = {row.file for row in rows if isinstance(row, Row)}
        _check_one_split([str(source.path) for source in sources if source.name in with_examples], folder)
        # A folder has no order of its own, and a queue corrects only what comes before it.
        rows.sort(key=lambda row: isinstance(row, Row) and row.origin.traffic)
    yield from rows


def _check_one_split(files: list[str], folder: str) -> None:
    """Refuse test data beside other examples. `x_test.csv` may be an intent's, unless `x_train.csv` is there."""
    tests = [
        file
        for file in files
        if TEST_SPLIT.search(file) or (PAIRED_SPLIT.search(file) and PAIRED_SPLIT.sub("train", file) in files)
    ]
    if 0 < len(tests) < len(files):
        raise InscopeError(
            f"{folder} holds test data ({listing(tests)}) beside other examples, and a model that is trained on it "
            "cannot be measured with it. Name the files that you mean."
        )


def _count_rows(source: Source) -> int:
    """Count lines below a header, or a document's list items, so that too many are refused before any is parsed."""
    content = source.content
    if limits.is_zip(content) or parquet.is_parquet(source):  # these state their size
        return 0
    if source.suffix in (".json", *YAML_SUFFIXES):
        return sum(1 for _ in itertools.islice(LIST_ITEM.finditer(content), limits.ROWS.maximum + 1))
    return max(content.count(b"\n"), content.count(b"\r")) - 1


def _read_file(source: Source, options: Options) -> Rows:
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
    if _is_document(head) or rasa.is_markdown(head) or records.is_fasttext(head):
        return None
    return tables.stream_delimited(head, lines, options)


def _has_an_object_per_line(head: Source) -> bool:
    """Recognise JSON Lines that has only one record, or a bad row among its first two."""
    lines = list(filter(None, map(str.strip, head.text.split("\n"))))
    if head.suffix in records.SUFFIXES and lines and lines[0].startswith("{"):
        return True
    objects = sum(line.startswith("{") and not line.endswith((",", "{", "[")) for line in lines)
    return objects > max(1, len(lines) / 2)


def _read_export(sources: list[Source], name: str, options: Options) -> Rows | None:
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
