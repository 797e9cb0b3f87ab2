"""The head of Zeng et al., 2021: a bidirectional GRU over a frozen encoder's token vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pack_padded_sequence

from inscope.training.torch.backbone import Backbone, States
from inscope.training.torch.heads.base import Head, Outputs

WIDTH = 128  # of each direction
DROPOUT = 0.5


class Recurrent(Head):
    def __init__(self, backbone: Backbone, intents: int) -> None:
        super().__init__(backbone, intents)
        self.dropout = nn.Dropout(DROPOUT)
        self.gru = nn.GRU(backbone.width, WIDTH, batch_first=True, bidirectional=True)
        self.classify = nn.Linear(2 * WIDTH, intents)

    def forward(self, states: States) -> Outputs:
        tokens = states.tokens.clone().requires_grad_() if self.training else states.tokens

        def adversarial(loss: Tensor, step: float) -> Tensor:
            [gradient] = torch.autograd.grad(loss, tokens, retain_graph=True)
            return self._read(tokens + step * normalize(gradient, dim=-1), states.lengths)

        summary = self._read(tokens, states.lengths)
        return Outputs(
            (summary,), logits=self.classify(summary), classifier_input=summary, adversarial=adversarial
        )

    def _read(self, tokens: Tensor, lengths: Tensor | None) -> Tensor:
        tokens = self.dropout(tokens)
        sequences = (
            tokens if lengths is None else pack_padded_sequence(tokens, lengths, True, enforce_sorted=False)
        )
        _, final = self.gru(sequences)
        return torch.cat([final[0], final[1]], dim=-1)
