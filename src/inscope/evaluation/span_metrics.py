"""How well found entities agree with labelled spans."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar


class Spanned(Protocol):
    """A `Span` of the data, or an `Entity` of a prediction."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def entity(self) -> str: ...


Labelled = TypeVar("Labelled", bound=Spanned)
Found = TypeVar("Found", bound=Spanned)


@dataclass(frozen=True)
class SpanScores:
    """Fractions. One is None where there is nothing to divide by."""

    precision: float | None
    recall: float | None
    f1: float | None
    support: int  # the labelled spans

    @staticmethod
    def of(right: int, labelled: int, found: int) -> "SpanScores":
        precision, recall = (right / total if total else None for total in (found, labelled))
        f1 = 2 * right / (labelled + found) if labelled + found else None
        return SpanScores(precision, recall, f1, labelled)


@dataclass(frozen=True)
class SpanMetrics:
    overall: SpanScores  # micro-averaged
    per_type: dict[str, SpanScores]


def span_metrics(
    labelled: Iterable[Sequence[Spanned]], found: Iterable[Sequence[Spanned]], overlapping: bool = False
) -> SpanMetrics:
    """Compare each message's spans. A right one has the type and the exact ends, or if `overlapping` any overlap."""
    right, wanted, given = Counter[str](), Counter[str](), Counter[str]()
    for truth, answer in zip(labelled, found, strict=True):
        missed, _ = span_errors(truth, answer, overlapping)
        wanted.update(span.entity for span in truth)
        given.update(span.entity for span in answer)
        right.update(span.entity for span in truth if span not in missed)
    return SpanMetrics(
        SpanScores.of(right.total(), wanted.total(), given.total()),
        {name: SpanScores.of(right[name], wanted[name], given[name]) for name in sorted(wanted | given)},
    )


def span_errors(
    labelled: Sequence[Labelled], found: Sequence[Found], overlapping: bool = False
) -> tuple[list[Labelled], list[Found]]:
    """One message's missed spans, and its wrongly found ones. A found span answers for one labelled span only."""
    missed, unpaired = [], list(found)
    for span in labelled:
        if partners := [other for other in unpaired if _agree(span, other, overlapping)]:
            unpaired.remove(partners[0])
        else:
            missed.append(span)
    return missed, unpaired


def _agree(one: Spanned, other: Spanned, overlapping: bool) -> bool:
    if overlapping:
        return one.entity == other.entity and one.start < other.end and other.start < one.end
    return (one.entity, one.start, one.end) == (other.entity, other.start, other.end)
