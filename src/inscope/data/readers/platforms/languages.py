"""Choosing one language from a multilingual export."""

from collections.abc import Collection, Generator

from inscope.data.findings import Finding
from inscope.data.readers.rows import Options
from inscope.errors import InscopeError, listing


def choose_language(
    available: Collection[str], options: Options, file: str, default: str | None = None
) -> Generator[Finding, None, str]:
    """Return the language to read, and report the others if the user chose none."""
    choices, wanted = sorted(available), options.language
    advice = "Choose with --language."
    if not options.labelled:  # the commands that read unlabelled messages have no such flag
        advice = "To choose one, first run `inscope convert` on it with --language."
    if len(choices) <= 1 and not (wanted and any(choices)):
        return "".join(choices)
    asked = _tag(wanted or default or "?")
    matches = [language for language in choices if _tag(language) == asked] or [
        language for language in choices if _tag(language).startswith(f"{asked}-")
    ]
    if len(matches) != 1:
        problem = f"{wanted!r} is not one of its languages:" if wanted else "it has the languages"
        raise InscopeError(f"{file}: {problem} {listing(choices, limit=50)}. {advice}")
    if not wanted:
        others = listing((language for language in choices if language != matches[0]), limit=50)
        message = f"Read the default language, {matches[0]!r}, and skipped {others}. {advice}"
        yield Finding("skipped", message, file)
    return matches[0]


def _tag(language: str) -> str:
    return language.lower().replace("_", "-")
