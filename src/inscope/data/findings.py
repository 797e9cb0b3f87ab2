"""What reading and checking have to say about the data."""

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
    """Where something stands, for a message. Data from memory has rows and no file."""
    if not line:
        return file
    return f"{file}, line {line}" if file else f"row {line}"


def by_kind(findings: Iterable[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.kind, finding.severity), []).append(finding)
    return list(groups.values())


def warn_briefly(findings: Iterable[Finding]) -> None:
    """One warning for each kind of finding, notes aside."""
    for first, *rest in by_kind(findings):
        if first.severity != "note":
            warn(f"{first} ({len(rest):,} more like it: see `inscope check`.)" if rest else str(first))
