"""Training losses. A new one costs its own file and a row here."""

from inscope.training.objectives.base import Objective
from inscope.training.objectives.classification import CrossEntropy, MutualInformation, OneVsRest
from inscope.training.objectives.contrastive import (
    AdversarialContrastive,
    LaclContrastive,
    NtXent,
    ProjectedNtXent,
    SupervisedContrastive,
)
from inscope.training.objectives.correlation import Correlation
from inscope.training.objectives.likelihood import LabelLikelihood
from inscope.training.objectives.margin import Margin
from inscope.training.objectives.prototypes import Prototypes
from inscope.training.objectives.spread import Spread

OBJECTIVES: dict[str, type[Objective]] = {
    "prototypes": Prototypes,
    "spread": Spread,
    "lacl-contrastive": LaclContrastive,
    "correlation": Correlation,
    "cross-entropy": CrossEntropy,
    "one-vs-rest": OneVsRest,
    "mutual-information": MutualInformation,
    "supervised-contrastive": SupervisedContrastive,
    "adversarial-contrastive": AdversarialContrastive,
    "nt-xent": NtXent,
    "projected-nt-xent": ProjectedNtXent,
    "margin": Margin,
    "label-likelihood": LabelLikelihood,
}
