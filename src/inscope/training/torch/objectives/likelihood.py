"""A language model's loss on the tokens of the label."""

from torch import Tensor
from torch.nn.functional import nll_loss

from inscope.training.torch.heads import Outputs
from inscope.training.torch.objectives.base import Objective


class LabelLikelihood(Objective):
    """−log P(label | text). It needs logits that are log-likelihoods already, as a decoder's are."""

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        logits = outputs.logits if self.head == "language-model" else None
        labels = labels.repeat(self.views)
        return nll_loss(self.required(logits, "language-model")[: len(labels)], labels)
