"""JSON and YAML → lists, dicts and strings that know their line. No scalar is retyped: `007` is text."""

import json
import json.decoder
import json.scanner
from collections.abc import Iterable
from typing import Any

from inscope.data.findings import place
from inscope.data.readers import limits
from inscope.errors import InscopeError


class LocatedStr(str):
    """A string from a document, with the line that it starts on."""

    line = 0


def line_of(value: object) -> int:
    """Return the line of a string, or of the first string in a list or dict. 0 means unknown."""
    if isinstance(value, list | dict):
        return next(filter(None, map(line_of, value.values() if isinstance(value, dict) else value)), 0)
    return value.line if isinstance(value, LocatedStr) else 0


def parse_json(text: str, file: str) -> Any:
    line, counted_to = 1, 0

    def scan_string(text: str, start: int, strict: bool) -> tuple[str, int]:
        nonlocal line, counted_to
        line, counted_to = line + text.count("\n", counted_to, start), start
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        return _located(value, line), end

    def number(digits: str) -> str:
        return _located(digits, line)

    decoder: Any = json.JSONDecoder(
        parse_int=number, parse_float=number, object_pairs_hook=lambda pairs: _mapping(pairs, file)
    )
    decoder.parse_string = scan_string
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        document = decoder.decode(text)
        limits.NESTING.enforce(_depth(document), file)
    except json.JSONDecodeError as error:
        raise invalid_json(error, file, error.lineno) from None
    except RecursionError:
        raise limits.NESTING.exceeded(file) from None
    return document


def invalid_json(error: json.JSONDecodeError, file: str, line: int) -> InscopeError:
    seen = error.doc[max(0, error.pos - 20) : error.pos + 20]
    return InscopeError(f"{place(file, line)}: invalid JSON near {seen!r} ({error.msg}). Fix it there.")


def parse_yaml(text: str, file: str) -> list[Any]:
    """Return each document that is not empty."""
    import yaml

    def to_python(node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return _located(node.value, node.start_mark.line + (2 if node.style in ("|", ">") else 1))
        if isinstance(node, yaml.SequenceNode):
            return [to_python(child) for child in node.value]
        return _mapping(((_key(to_python(key)), to_python(value)) for key, value in node.value), file)

    loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    try:
        _enforce_yaml_limits(yaml.parse(text, loader), file)
        return [to_python(root) for root in yaml.compose_all(text, loader) if root.value != ""]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        where = place(file, mark.line + 1 if mark else 0)
        raise InscopeError(f"{where}: invalid YAML ({problem}). Check the quotes and indentation.") from None
    except RecursionError:  # an alias refers to its own ancestor
        raise limits.NESTING.exceeded(file) from None


def _enforce_yaml_limits(events: Iterable[Any], file: str) -> None:
    """Check nesting depth and alias expansion before building the document, to stop YAML bombs."""
    import yaml

    size = aliased = 0
    anchors: dict[str | None, int] = {}
    unclosed = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, size))
            limits.NESTING.enforce(len(unclosed), file)
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = unclosed.pop()
            anchors[anchor] = size - size_before
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) + 1
            size += anchors[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size, aliased = size + anchors.get(event.anchor, 1), aliased + anchors.get(event.anchor, 1)
            limits.ALIASES.enforce(aliased, file)


def _mapping(pairs: Iterable[tuple[str, Any]], file: str) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping and mapping[key] != value:  # a dict would silently keep only the last value
            where = place(file, line_of(key) or line_of(value))
            raise InscopeError(f"{where}: the key {key!r} appears twice. Merge the two.")
        mapping[key] = value
    return mapping


def _key(value: object) -> str:
    return value if isinstance(value, str) else str(value)


def _depth(value: object) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _located(value: str, line: int) -> LocatedStr:
    located = LocatedStr(value)
    located.line = line
    return located
