"""Heads turn the backbone's states into what is trained and scored. A new one is a file and a row here."""

from inscope.training.torch.heads.base import Head, Outputs
from inscope.training.torch.heads.classifiers import Linear, SequenceClassifier
from inscope.training.torch.heads.ensemble import (
    LayerEnsemble,
    LayerEnsembleAndLastLayer,
    UpperEnsemble,
    UpperEnsembleAtInference,
)
from inscope.training.torch.heads.recurrent import Recurrent

__all__ = ["HEADS", "Head", "Outputs"]

HEADS: dict[str, type[Head]] = {
    "last-layer": Head,
    "layer-ensemble": LayerEnsemble,
    "layer-ensemble+last-layer": LayerEnsembleAndLastLayer,
    "upper-ensemble": UpperEnsemble,
    "upper-ensemble-at-inference": UpperEnsembleAtInference,
    "linear": Linear,
    "sequence-classifier": SequenceClassifier,
    "gru": Recurrent,
}
