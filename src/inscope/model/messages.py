"""Reading messages: setting aside those with nothing to score, and encoding the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inscope._utils import Progress, reported_blocks, silent
from inscope.model.encoder import BLOCK_SIZE, Encoder
from inscope.model.prediction import Reason
from inscope.model.tokenizer import MAX_CHARACTERS, Tokenizer, Tokens
from inscope.scoring.features import Features, Ints


@dataclass(frozen=True)
class Messages:
    unscorable: list[Reason | None]  # for each message: why it has no features, or None if it has
    features: Features
    owners: Ints  # for each row of the features: the position of its message

    def __len__(self) -> int:
        return len(self.unscorable)

    def __getitem__(self, positions: Ints) -> "Messages":
        """The messages at these positions, which must be ascending."""
        rows = np.flatnonzero(np.isin(self.owners, positions))
        unscorable = [self.unscorable[position] for position in positions]
        return Messages(unscorable, self.features[rows], np.searchsorted(positions, self.owners[rows]))


def read_messages(encoder: Encoder, texts: Sequence[str], progress: Progress = silent) -> Messages:
    unscorable: list[Reason | None] = []
    features = []
    for block in reported_blocks(texts, BLOCK_SIZE, "Reading messages", progress):
        screened = [screen(encoder.tokenizer, text) for text in block]
        unscorable += [None if isinstance(outcome, list) else outcome for outcome in screened]
        if sequences := [outcome for outcome in screened if isinstance(outcome, list)]:
            features.append(encoder(sequences))
    owners = np.flatnonzero([reason is None for reason in unscorable])
    return Messages(unscorable, Features.join(features or [Features(np.empty((0, 0)))]), owners)


def screen(tokenizer: Tokenizer, text: str) -> Tokens | Reason:
    """The text's tokens, or why there is nothing to score."""
    if not isinstance(text, str):
        raise TypeError(f"A text must be a str, not {type(text).__name__}: {text!r}")
    if len(text) > MAX_CHARACTERS:
        return "too_long"
    [tokens] = tokenizer([text])
    if tokenizer.is_blank(tokens):
        return "blank"
    return "unreadable" if tokenizer.is_unreadable(tokens) else tokens
