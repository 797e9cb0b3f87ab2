"""Distilling a tuned network into a few of its own blocks."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, normalize

from inscope._utils import Progress, blocks
from inscope.data import Example
from inscope.text.generic import others, pleasantries
from inscope.text.tokenizer import Tokens
from inscope.training.recipes import Recipe
from inscope.training.torch.augmentations import names_as_examples
from inscope.training.torch.heads import Head, Outputs
from inscope.training.torch.network import BLOCK_SIZE, Network
from inscope.training.torch.objectives import intent_directions
from inscope.training.torch.packing import choose_runner
from inscope.training.torch.trainer import Trainer

SCHEDULE = Recipe(views=("typo?",), learning_rate=1e-3, epochs=2)
INTENT_WEIGHT, TEMPERATURE = 0.3, 0.1


class Student(Network):
    """Evenly spaced blocks of the teacher. While it has the teacher, its outputs say how far it is from that."""

    centroids: Tensor

    def __init__(self, teacher: Network, depth: int, centroids: Tensor) -> None:
        nn.Module.__init__(self)
        shared = teacher.backbone.tokenizer, teacher.backbone.model.get_input_embeddings()
        self.backbone = deepcopy(teacher.backbone, {id(part): part for part in shared})
        self.backbone.keep_blocks(np.linspace(teacher.backbone.depth - 1, 1, depth).round().tolist())
        self.head = Head(self.backbone, len(centroids))
        self._run = choose_runner(self.backbone)
        self.teacher: Network | None = teacher.requires_grad_(False)
        self.backbone.requires_grad_(True).model.get_input_embeddings().requires_grad_(False)
        self.register_buffer("centroids", centroids)

    def forward(self, sequences: Sequence[Tokens]) -> Outputs:
        """A text's loss is on its embedding, on its tokens' vectors, and on how near it is to each intent."""
        own = self.states(sequences)
        if self.teacher is None:
            return self.head(own)
        with torch.no_grad():
            taught = self.teacher.eval().states(sequences)
        lengths = torch.tensor([len(tokens) for tokens in sequences], device=own.tokens.device)
        real = torch.arange(own.tokens.shape[1], device=lengths.device) < lengths[:, None]
        by_token = ((1 - cosine_similarity(own.tokens, taught.tokens, dim=-1)) * real).sum(dim=1) / lengths
        by_embedding = 1 - cosine_similarity(own.embedding, taught.embedding)
        logits, targets = (
            normalize(each.embedding) @ self.centroids.T / TEMPERATURE for each in (own, taught)
        )
        by_intent = cross_entropy(logits, targets.softmax(dim=1), reduction="none")
        return self.head(own)._replace(teacher_losses=by_embedding + by_token + INTENT_WEIGHT * by_intent)


class _StudentTrainer(Trainer):
    def __init__(self, student: Student, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._student = student

    def make_network(self) -> Network:
        return self._student

    def after_step(self, done: int) -> None:
        self.progress("Distilling", done, self.steps)


def distil(
    recipe: Recipe, teacher: Network, examples: Sequence[Example], seed: int, progress: Progress
) -> Network:
    """Half of the texts are generic, so that the student also learns where the teacher puts what is out of scope."""
    if not recipe.student_blocks or recipe.student_blocks >= teacher.backbone.depth:
        return teacher
    student = Student(teacher, recipe.student_blocks, _centroids(teacher, examples))
    kinds = {
        "own": [e.text for e in (*examples, *names_as_examples(examples))],
        "generic": pleasantries() + others(),
    }
    size = max(map(len, kinds.values()))
    rows = [Example(text, kind) for kind, texts in kinds.items() for text in islice(cycle(texts), size)]
    schedule = SCHEDULE.with_settings(
        {"min_steps": recipe.student_steps, "max_steps": 2 * recipe.student_steps}
    )
    _StudentTrainer(student, schedule, rows, seed, progress).run()
    student.teacher = None
    return student


@torch.no_grad()
def _centroids(teacher: Network, examples: Sequence[Example]) -> Tensor:
    """(intents, width): the direction of each intent's examples in the teacher's last layer."""
    labels = torch.from_numpy(np.unique([example.intent for example in examples], return_inverse=True)[1])
    sequences = teacher.backbone.tokenizer([example.text for example in examples])
    vectors = torch.cat([teacher.states(block).embedding for block in blocks(sequences, BLOCK_SIZE)])
    return intent_directions(vectors, labels)
