"""Training losses. A new one costs its own file and a row here."""

from inscope.training.objectives.base import Objective
from inscope.training.objectives.contrastive import SupervisedContrastive
from inscope.training.objectives.correlation import Correlation
from inscope.training.objectives.prototypes import Prototypes

OBJECTIVES: dict[str, type[Objective]] = {
    "supervised-contrastive": SupervisedContrastive,
    "correlation": Correlation,
    "prototypes": Prototypes,
}
