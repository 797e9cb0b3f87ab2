"""Filling the `{slot}` placeholders in Alexa and Lex samples."""

import re
from collections.abc import Mapping, Sequence

from inscope.data.findings import Finding
from inscope.data.readers.documents import line_of
from inscope.data.readers.rows import Row, Rows, no_examples

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
WORD_BREAK = re.compile(r"[_.\-]+|(?<=[a-z])(?=[A-Z])")
FALLBACK = "AMAZON.FallbackIntent"


def read_samples(
    intent: str, samples: Sequence[str], values: Mapping[str, Sequence[str]], file: str, fallback: bool
) -> Rows:
    """Yield one example per sample, so that an intent keeps its size. Each slot cycles through its values."""
    last_used: dict[str, int] = {}

    def fill(placeholder: re.Match[str]) -> str:
        slot, has_literal, _ = placeholder[1].partition("|")  # as in {red|Colour}
        if has_literal:
            return slot
        last_used[slot] = last_used.get(slot, -1) + 1
        choices = values.get(slot) or [WORD_BREAK.sub(" ", slot).lower()]
        return choices[last_used[slot] % len(choices)]

    for sample in samples:
        yield Row(PLACEHOLDER.sub(fill, sample), intent, file, line_of(sample), fallback)
    if not samples and not fallback:
        yield no_examples(intent, file, line_of(intent))
    for slot in last_used:
        if not values.get(slot):
            message = f"The slot {slot!r} of {intent!r} declares no values, so its name stands in for them."
            yield Finding("assumed", message, file, line_of(intent), "note")
