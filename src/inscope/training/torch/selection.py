"""Keeping the weights with the best validation accuracy, as Tang's report does."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch

from inscope.errors import InscopeError
from inscope.training.torch.network import Network


class BestOnValidation:
    """Tracks the weights with the best validation accuracy. With no validation texts, does nothing."""

    def __init__(self, network: Network, texts: Sequence[str], labels: Sequence[int]) -> None:
        self._network = network
        self._texts, self._labels = texts, torch.tensor(labels)
        self._best: dict[str, Any] = {"right": -1, "weights": None}

    def consider(self) -> None:
        if not self._texts:
            return
        logits = self._network.eval().infer(self._texts).logits
        self._network.train()
        if logits is None:
            raise InscopeError("keep=best needs a head with logits, such as 'linear'. Set keep=last.")
        right = int((logits.argmax(dim=1).cpu() == self._labels).sum())
        if right > self._best["right"]:
            self._best = {"right": right, "weights": deepcopy(self._network.state_dict())}

    def restore(self) -> None:
        if self._best["weights"]:
            self._network.load_state_dict(self._best["weights"])

    def state_dict(self) -> dict[str, Any]:
        return self._best

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._best = dict(state)
