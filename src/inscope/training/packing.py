"""Running texts of mixed lengths through the backbone without spending work on padding."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from inscope.runtime.tokenizer import Tokens, equal_length_batches
from inscope.training.backbone import Backbone

Pooling = Callable[[Backbone, Sequence[Tokens]], Tensor]
"""Token ids → (texts, layers, width), as the backbone gives for each text alone."""

ROW_TOKENS = 64
GROUP_TOKENS = 4096
PADDING = -1


def packed(backbone: Backbone, sequences: Sequence[Tokens]) -> Tensor:
    """Lay the texts end to end in rows of about one length, and let each attend only to itself."""
    rows = _fill_rows(sequences)
    width = max(map(len, rows))
    grid = torch.tensor([row + [(0, 0, PADDING)] * (width - len(row)) for row in rows])
    ids, positions, owners = grid.to(backbone.model.device).unbind(dim=-1)

    apart = owners[:, None, :, None] != owners[:, None, None, :]
    mask = apart * torch.finfo(torch.float16).min  # finite under mixed precision too
    states = backbone.token_states(ids, position_ids=positions + backbone.first_position, attention_mask=mask)

    members = (owners.flatten() == torch.arange(len(sequences), device=ids.device)[:, None]).float()
    means = members / members.sum(dim=1, keepdim=True)
    return torch.stack([means @ state.flatten(end_dim=1) for state in states], dim=1)


def grouped(backbone: Backbone, sequences: Sequence[Tokens]) -> Tensor:
    """One pass for each length: more passes than packing, but it asks nothing of the architecture."""
    batches = list(equal_length_batches(sequences, GROUP_TOKENS))
    device = backbone.model.device
    pooled = [
        backbone(torch.tensor([sequences[index] for index in batch], device=device)) for batch in batches
    ]
    return torch.cat(pooled)[torch.tensor([index for batch in batches for index in batch]).argsort()]


@torch.no_grad()
def fastest_exact(backbone: Backbone) -> Pooling:
    """Packing, if this architecture honours the positions and the mask that it relies on."""
    probe = backbone.tokenizer(["does packing change this text", "or this one", "no"])
    try:
        exact = torch.allclose(packed(backbone, probe), grouped(backbone, probe), rtol=1e-4, atol=1e-4)
    except (RuntimeError, TypeError, ValueError, IndexError):
        exact = False
    return packed if exact else grouped


def _fill_rows(sequences: Sequence[Tokens]) -> list[list[tuple[int, int, int]]]:
    """Rows of (token, position, text). Longest text first, each into the emptiest row, levels them."""
    lengths = [len(tokens) for tokens in sequences]
    count = max(1, sum(lengths) // max(ROW_TOKENS, *lengths))
    rows: list[list[tuple[int, int, int]]] = [[] for _ in range(count)]
    for text in sorted(range(len(sequences)), key=lambda text: -lengths[text]):
        min(rows, key=len).extend((token, position, text) for position, token in enumerate(sequences[text]))
    return rows
