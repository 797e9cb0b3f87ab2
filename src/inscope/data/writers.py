"""Dataset → CSV, JSON Lines or Rasa YAML that reads back the same."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from inscope._utils import replacing
from inscope.data.dataset import OUT_OF_SCOPE_LABEL, Dataset, Example
from inscope.data.formulas import escape_formula
from inscope.data.readers.platforms.rasa import ENTITY
from inscope.errors import counted, listing, look_up, warn

Pairs = Sequence[tuple[str, str]]


def write(dataset: Dataset, path: Path) -> None:
    """Write in the format that the extension names. A failure leaves any earlier file whole."""
    writer = look_up(WRITERS, path.suffix.lower(), "output extension")
    if ambiguous := [intent for intent in dataset.intents if OUT_OF_SCOPE_LABEL.fullmatch(intent)]:
        warn(f"{listing(ambiguous)} will read back as out of scope, unless you pass --out-of-scope again.")
    if dataset.word_lists:
        lists = counted(len(dataset.word_lists), "word list")
        warn(
            f"{path} leaves out {lists} (synonyms, lookups and entity values). To use them, train on the "
            "original data."
        )
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer([(example.text, _label(example)) for example in dataset], file)


def _label(example: Example) -> str:
    """Rename a platform's fallback intent to "out_of_scope", so that it reads back as out of scope."""
    renamed = example.out_of_scope and not OUT_OF_SCOPE_LABEL.fullmatch(example.intent)
    return "out_of_scope" if renamed else example.intent


def _write_csv(pairs: Pairs, file: TextIO) -> None:
    file.write("text,intent\n" + csv_rows(pairs))


def csv_rows(pairs: Iterable[tuple[str, str]]) -> str:
    rows = io.StringIO()
    # Quote every cell, or a spreadsheet that splits on semicolons could find a formula inside a text.
    writer = csv.writer(rows, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows(map(escape_formula, pair) for pair in pairs)
    return rows.getvalue()


def _write_json_lines(pairs: Pairs, file: TextIO) -> None:
    for text, intent in pairs:
        file.write(json.dumps({"text": text, "intent": intent}, ensure_ascii=False) + "\n")


def _write_rasa(pairs: Pairs, file: TextIO) -> None:
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
            is_block = value.endswith("\n")  # only a block of examples ends with a newline
            style = "|" if is_block else None if value.isprintable() and value[0].isalpha() else '"'
            return super().represent_scalar(tag, value, style)

    by_intent: dict[str, list[str]] = {}
    for text, intent in pairs:
        by_intent.setdefault(intent, []).append(text)
    blocks = [{"intent": intent, "examples": _rasa_examples(texts)} for intent, texts in by_intent.items()]
    yaml.dump(
        {"version": "3.1", "nlu": blocks},
        file,
        Dumper,
        allow_unicode=True,
        sort_keys=False,
        width=sys.maxsize,
    )


def _rasa_examples(texts: list[str]) -> Any:
    """Return Rasa's usual block of lines, or a list if a text has a line break or looks like entity markup."""
    if all(text.splitlines() == [text] and not ENTITY.search(text) for text in texts):
        return "".join(f"- {text}\n" for text in texts)
    return [
        {"text": text} | ({"metadata": {"inscope": "literal"}} if ENTITY.search(text) else {})
        for text in texts
    ]


WRITERS = {".csv": _write_csv, ".jsonl": _write_json_lines, ".yml": _write_rasa, ".yaml": _write_rasa}
