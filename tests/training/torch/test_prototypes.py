"""Where the prototypes start."""

import pytest
import torch

from inscope.training.torch.objectives import SUMMED_INTENTS, intent_directions


@pytest.mark.parametrize("intents", [3, SUMMED_INTENTS, 2 * SUMMED_INTENTS + 7])
def test_each_intent_starts_at_the_mean_direction_of_its_vectors(intents):
    torch.manual_seed(0)
    labels = torch.randperm(3 * intents) % intents
    vectors = torch.randn(len(labels), 5)
    directions = vectors / vectors.norm(dim=1, keepdim=True)
    means = torch.stack([directions[labels == intent].mean(dim=0) for intent in range(intents)])
    assert torch.allclose(
        intent_directions(vectors, labels), means / means.norm(dim=1, keepdim=True), atol=1e-5
    )
