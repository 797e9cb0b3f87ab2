"""A model's answer."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Reason = Literal[
    "low_score",
    "out_of_scope_example",
    "refusal",
    "ineligible",
    "no_label",
    "blank",
    "unreadable",
    "too_long",
]


@dataclass(frozen=True)
class Candidate:
    intent: str
    confidence: float  # that this is the intent, given that the message is in scope


@dataclass(frozen=True)
class Neighbour:
    text: str | None  # None in a model saved without its texts
    intent: str
    similarity: float


@dataclass(frozen=True)
class Request:
    """One thing that a message asks for."""

    text: str
    start: int  # in code points of the message as given
    end: int
    intent: str
    score: float


@dataclass(frozen=True)
class Prediction:
    text: str
    intent: str | None  # None when rejected
    in_scope: bool
    score: float  # in scope at or above the model's threshold
    reason: Reason | None  # why it was rejected
    candidates: list[Candidate]
    nearest: list[Neighbour]
    did_you_mean: list[str] = field(default_factory=list)  # the plausible intents, where several are
    requests: list[Request] = field(default_factory=list)  # in the message's order; none when rejected

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
