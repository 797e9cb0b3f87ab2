"""Fit the gate, which spares most ordinary messages the tagger.

It is one convolution over three neighbouring words, max-pooled over the message. Each word's share of it is looked up
in a table, so it takes only two additions a word.
"""

import random
from collections.abc import Callable, Sequence
from itertools import chain, islice

import numpy as np
import torch
from corpus import Message, jumbles, messages, plain_requests
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from inscope.text.stance import Tag

MARKED, PLAIN, JUMBLED, HELD_OUT = 90_000, 50_000, 40_000, 20_000  # numbers of messages
FILTERS, EPOCHS, BATCH, MISS_COST = 6, 5, 500, 3.0
RECALL = 0.996  # the share of refusals that pass
LEVELS = 127


def has_stance(message: Message) -> bool:
    return message.refuses or any(
        word.undoes or word.resumes or word.tags in ({Tag.DONE}, {Tag.YES}) for word in message.words
    )


class Gate(nn.Module):
    """A word's weights come from its vector, so that they serve for words that the corpus lacks, plus a correction."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.vectors = vectors
        self.shared = nn.Sequential(nn.Linear(vectors.shape[1], 64), nn.ReLU(), nn.Linear(64, 3 * FILTERS))
        self.corrections = nn.Parameter(torch.zeros(len(vectors), 3 * FILTERS))

    def weights(self, rows: Tensor) -> Tensor:
        """(rows, 3, filters): what a word adds as the first, second and third of a window."""
        return (self.shared(self.vectors[rows]) + self.corrections[rows] - 1.5).view(-1, 3, FILTERS)

    def forward(self, windows: Tensor) -> Tensor:
        distinct, places = windows.unique(return_inverse=True)
        weights = self.weights(distinct)
        return sum(weights[:, at].index_select(0, places[:, at]) for at in range(3))


def fitted_gate(
    vectors: Tensor, row_of: Callable[[str], int], common: list[str], seed: int
) -> tuple[np.ndarray, int]:
    """Every word's weights as int8, and the least sum that passes."""

    def windows_of(batch: Sequence[Message]) -> tuple[Tensor, Tensor]:
        """The rows of every word and its neighbours, and the message of each."""
        rows = [[0, *(row_of(word.text) for word in message.words), 0] for message in batch]
        windows = [window for own in rows for window in zip(own, own[1:], own[2:], strict=False)]
        owners = np.repeat(range(len(batch)), [len(message.words) for message in batch])
        return torch.from_numpy(np.array(windows)), torch.from_numpy(owners)

    rng = random.Random(seed)
    sources = (messages(rng), MARKED), (plain_requests(rng), PLAIN), (jumbles(rng, common), JUMBLED)
    drawn = list(chain.from_iterable(islice(*source) for source in sources))
    rng.shuffle(drawn)
    batches = [
        (*windows_of(batch), torch.tensor([float(has_stance(message)) for message in batch]))
        for batch in (drawn[start : start + BATCH] for start in range(0, len(drawn), BATCH))
    ]

    torch.manual_seed(seed)
    gate = Gate(vectors)
    optimiser = torch.optim.AdamW(gate.parameters(), 0.02, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, EPOCHS * len(batches))
    for windows, owners, targets in batches * EPOCHS:
        # Training pools by log-sum-exp, which is a smooth maximum.
        odds = torch.zeros(len(targets)).index_add(0, owners, gate(windows).clamp(-30, 30).exp().sum(1))
        loss = binary_cross_entropy_with_logits(odds.log(), targets, pos_weight=torch.tensor(MISS_COST))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    weights = gate.weights(torch.arange(len(vectors))).detach()
    weights = (weights * LEVELS / weights.abs().max()).round()
    windows, owners = windows_of([m for m in islice(messages(rng), HELD_OUT) if m.refuses])
    sums = sum(weights[windows[:, at], at] for at in range(3)).amax(1)
    highest = torch.zeros(int(owners[-1]) + 1).scatter_reduce(0, owners, sums, "amax", include_self=False)
    return weights.to(torch.int8).numpy(), int(highest.quantile(1 - RECALL, interpolation="lower"))
