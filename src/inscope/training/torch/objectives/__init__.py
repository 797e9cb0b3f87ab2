"""Training losses. A new one costs its own file and a row here."""

from inscope.training.torch.objectives.base import Objective
from inscope.training.torch.objectives.classification import CrossEntropy, MutualInformation, OneVsRest
from inscope.training.torch.objectives.contrastive import (
    AdversarialContrastive,
    LaclContrastive,
    NtXent,
    ProjectedNtXent,
    SupervisedContrastive,
)
from inscope.training.torch.objectives.correlation import Correlation
from inscope.training.torch.objectives.likelihood import LabelLikelihood
from inscope.training.torch.objectives.margin import Margin
from inscope.training.torch.objectives.prototypes import Prototypes
from inscope.training.torch.objectives.spread import Spread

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
