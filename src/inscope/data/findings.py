"""Errors, warnings and notes about the data, from reading and checking it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from inscope.errors import warn


class Finding(NamedTuple):
    """An error stops training, a warning deserves a look, and a note says how a file was understood."""

    kind: str
    message: str
    file: str = ""
    line: int = 0
    severity: Literal["error", "warning", "note"] = "warning"

    def __str__(self) -> str:
        where = place(self.file, self.line)
        return f"{where}: {self.message}" if where else self.message


def place(file: str, line: int = 0) -> str:
    """Format a location for a message: "file, line N", or "row N" for in-memory data."""
    if not line:
        return file
    return f"{file}, line {line}" if file else f"row {line}"


def by_kind(findings: Iterable[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.kind, finding.severity), []).append(finding)
    return list(groups.values())


def warn_briefly(findings: Iterable[Finding], suggest_check: bool = True) -> None:
    """Issue one warning for each kind of finding, with a count of the rest. Notes are left out."""
    hint = ": see `inscope check`" if suggest_check else ""  # that command needs labelled data
    for first, *rest in by_kind(findings):
        if first.severity != "note":
            warn(f"{first} ({len(rest):,} more like it{hint}.)" if rest else str(first))
