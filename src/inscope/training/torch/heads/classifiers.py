"""Heads with one logit for each intent. Their embedding is still the mean of the last layer."""

import torch
from torch import nn

from inscope.training.torch.backbone import Backbone, States
from inscope.training.torch.heads.base import Head, Outputs


class Linear(Head):
    """A linear layer on the embedding."""

    def __init__(self, backbone: Backbone, intents: int) -> None:
        super().__init__(backbone, intents)
        self.classify = nn.Linear(backbone.width, intents)

    def forward(self, states: States) -> Outputs:
        mean = states.layers[:, -1]
        return Outputs((mean,), states.layers, logits=self.classify(mean), classifier_input=mean)


class SequenceClassifier(Linear):
    """The head of Hugging Face's sequence classifiers, which Tang's report uses.

    An encoder's first token goes through a tanh layer: its pretrained pooler, if it has one.
    A decoder's last token, the only one that has seen the whole text, is classified as it is.
    """

    def __init__(self, backbone: Backbone, intents: int) -> None:
        super().__init__(backbone, intents)
        self.causal = backbone.causal
        dense = nn.Linear(backbone.width, backbone.width)
        pooler = getattr(backbone.model, "pooler", None)
        if isinstance(pretrained := getattr(pooler, "dense", pooler), nn.Linear):
            dense.load_state_dict(pretrained.state_dict())
        self.pool = nn.Sequential() if self.causal else nn.Sequential(dense, nn.Tanh(), nn.Dropout(0.1))

    def forward(self, states: States) -> Outputs:
        if self.causal and states.lengths is not None:
            token = states.tokens[torch.arange(len(states.tokens)), states.lengths - 1]
        else:
            token = states.tokens[:, -1 if self.causal else 0]
        pooled = self.pool(token)
        return Outputs(
            (states.layers[:, -1],), states.layers, logits=self.classify(pooled), classifier_input=pooled
        )
