"""Paths → Dataset."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from inscope.data.dataset import Dataset
from inscope.data.findings import Finding
from inscope.data.readers import limits
from inscope.data.readers.encodings import guess_message
from inscope.data.readers.formats import FORMAT_NAMES, read_export, read_file
from inscope.data.readers.rows import Definition, Item, NotData, Options, Row, Rows, collect
from inscope.data.readers.sources import Source, open_path
from inscope.data.readers.templates import fill_templates
from inscope.errors import InscopeError, look_up

DATA_SUFFIX = re.compile(r"\.(csv|tsv|xlsx|parquet|jsonl?|ndjson|ya?ml|md|txt)")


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
    rows = (row for path in paths for row in read_rows(Path(path), options, encoding))
    return collect(fill_templates(rows), [out_of_scope] if isinstance(out_of_scope, str) else out_of_scope)


def read_rows(path: Path, options: Options, encoding: str | None = None) -> Rows:
    opened = open_path(path, encoding)
    if isinstance(opened, Source):
        rows = read_file(opened, options)
    else:
        rows = read_export(opened, str(path), options) or _read_each(opened, str(path), options)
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
        if source.guessed_encoding:
            yield Finding("encoding", guess_message(source.guessed_encoding), source.name)


def _read_each(sources: list[Source], folder: str, options: Options) -> Rows:
    rows: list[Item] = []
    for source in sources:
        try:
            if not DATA_SUFFIX.fullmatch(source.suffix):
                raise NotData("it has no extension of a data file. To read it, name it on its own.")
            no_rows = Finding("skipped", "Skipped: it holds no examples.", source.name, severity="note")
            rows += list(read_file(source, options)) or [no_rows]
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
    yield from rows
