"""Losses on the logits of the first view. They need a classifier head."""

import math

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from inscope.training.torch.heads import Outputs
from inscope.training.torch.objectives.base import Objective

TARGET_ENTROPY_SHARE = 0.76  # of the maximum entropy of the batch's mean prediction


def one_vs_rest_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """One sigmoid for each intent: binary cross-entropy, summed over intents and averaged over texts."""
    targets = one_hot(labels, logits.shape[1]).to(logits.dtype)
    return binary_cross_entropy_with_logits(logits, targets, reduction="sum") / len(logits)


def mutual_information_loss(logits: Tensor) -> Tensor:
    """mean H(p) − H(mean p), the second term only while it is under 0.76 ln K."""
    log_p = logits.log_softmax(dim=1)
    log_mean = log_p.logsumexp(dim=0) - math.log(len(logits))
    marginal_entropy = -(log_mean.exp() * log_mean).sum()
    conditional_entropy = -(log_p.exp() * log_p).sum(dim=1).mean()
    target = TARGET_ENTROPY_SHARE * math.log(logits.shape[1])
    return conditional_entropy - marginal_entropy * (marginal_entropy < target)


class CrossEntropy(Objective):
    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return cross_entropy(self.required(outputs.logits, "linear")[: len(labels)], labels)


class OneVsRest(Objective):
    """DOC (Shu et al., 2017). Unlike a softmax, it can give every intent a low probability."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return one_vs_rest_loss(self.required(outputs.logits, "linear")[: len(labels)], labels)


class MutualInformation(Objective):
    """CLIM's optional term (Li et al., 2021): confident predictions that vary across the batch."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        return mutual_information_loss(self.required(outputs.logits, "linear")[: len(labels)])
