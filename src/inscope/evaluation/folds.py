"""The audit's folds: every example is scored once as a new message, and once with its whole intent hidden."""

import itertools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inscope._utils import Progress
from inscope.data import Example
from inscope.data.splits import ALWAYS_TRAINED, deal_folds
from inscope.errors import InscopeError
from inscope.evaluation.evaluation import true_labels
from inscope.model.cross_validation import Fold, cross_validate
from inscope.model.index import Index
from inscope.model.messages import Messages
from inscope.scoring.background import GenericEmbeddings
from inscope.scoring.features import OUTSIDE, Floats, Ints

Encode = Callable[[list[Example]], tuple[Messages, GenericEmbeddings | None]]
"""Given the examples to train on, all the examples and the generic texts as the trained encoder reads them."""

TUNED_FOLDS, UNTUNED_FOLDS = 4, 20  # each fold hides that share of the data; a tuned one costs a training
VOTERS = 3
MAX_KERNEL_EXAMPLES = 2000  # with more, a regression for every fold would take many minutes


@dataclass(frozen=True)
class Trial:
    """Examples as seen by a model that had not been trained on them. Intents are numbered by name."""

    rows: Ints
    scores: Floats  # −inf for an example that no threshold lets in
    answers: Ints  # the best candidates, or OUTSIDE
    support: Floats  # (rows, intents): the mean similarity of each intent's nearest few examples


class Folds:
    def __init__(
        self, examples: Sequence[Example], seed: int, encode: Encode, scorer: str, tunes: bool
    ) -> None:
        """The examples come in canonical order. Unless the recipe `tunes`, they are encoded only once."""
        if scorer == "kernel" and len(examples) > MAX_KERNEL_EXAMPLES:
            scorer = "cosine"
        self.examples, self._encode, self._scorer, self._tunes = examples, encode, scorer, tunes
        self._encoded: tuple[Messages, GenericEmbeddings | None] | None = None
        self._count = count = TUNED_FOLDS if tunes else UNTUNED_FOLDS
        self.intents = sorted({example.intent for example in examples if not example.out_of_scope})
        self._numbers = {intent: number for number, intent in enumerate(self.intents)}
        self.labels = true_labels(examples, self.intents)
        rng = random.Random(seed)
        self.folds = np.array(deal_folds(examples, count, rng))
        if np.all(self.folds == ALWAYS_TRAINED):
            raise InscopeError(
                "There is nothing to cross-validate: no intent has two different examples. Add more."
            )
        self._turns = np.array(rng.sample(range(len(self.intents)), len(self.intents))) % count

    def new_messages(self, progress: Progress, contexts: Mapping[str, frozenset[str]] | None = None) -> Trial:
        """Each row is asked under the `contexts` that its intent needs, which rule out intents that need others."""
        support = np.full((len(self.examples), len(self.intents)), -1, np.float32)

        def folds() -> Iterator[Fold]:
            for number in range(self._count):
                progress("Cross-validating", number, self._count)
                if (tested := self.folds == number).any():
                    yield (fold := self._fold(~tested, tested))
                    wholes, known = (
                        fold.messages.wholes(),
                        [self._numbers[name] for name in fold.fitted.intents],
                    )
                    if len(wholes.owners):
                        support[np.ix_(fold.positions[wholes.owners], np.array(known))] = _support(
                            fold.fitted, wholes
                        )
            progress("Cross-validating", self._count, self._count)

        scores = cross_validate(folds(), self.intents, len(self.examples))
        rows = np.argsort(self.folds, kind="stable")[np.sum(self.folds == ALWAYS_TRAINED) :]
        answers, support = scores.best[rows], support[rows]
        if contexts:
            needs = [contexts.get(intent, frozenset()) for intent in self.intents]
            eligible = np.array([[other <= own for other in needs] for own in needs])[self.labels[rows]]
            best = np.where(eligible, scores.intents[rows], -np.inf).argmax(axis=1)
            answers, support = np.where(answers == OUTSIDE, OUTSIDE, best), np.where(eligible, support, -1)
        return Trial(rows, scores.in_scope[rows], answers, support)

    def hidden_intents(self, progress: Progress) -> tuple[Floats, Floats]:
        """The scores of genuine messages, and of those whose intent the same models had never met."""
        genuine: list[float] = []
        unknown: list[float] = []
        turns = min(self._count, len(self.intents)) if len(self.intents) > 1 else 0
        synthetic = np.array([example.synthetic for example in self.examples])
        for turn in range(turns):
            progress("Hiding intents", turn, turns)
            hidden = np.isin(self.labels, np.flatnonzero(self._turns == turn))
            tested = hidden | (self.folds == turn)
            scores = cross_validate([self._fold(~tested, tested)], self.intents, len(tested)).in_scope
            genuine.extend(scores[tested & ~hidden])
            unknown.extend(scores[hidden & ~synthetic])
            progress("Hiding intents", turn + 1, turns)
        return np.array(genuine), np.array(unknown)

    def _fold(self, is_trained: np.ndarray, is_tested: np.ndarray) -> Fold:
        if self._tunes or self._encoded is None:
            self._encoded = self._encode(list(itertools.compress(self.examples, is_trained)))
        messages, generic = self._encoded
        wholes = messages.wholes()
        trained = np.flatnonzero(is_trained[wholes.owners])
        if not (examples := [self.examples[row] for row in wholes.owners[trained]]):
            raise InscopeError("The encoder can read too few of the examples. Choose one for their language.")
        tested = np.flatnonzero(is_tested)
        return Fold(
            tested, messages[tested], Index.fit(examples, wholes.features[trained], self._scorer, generic)
        )


def _support(index: Index, wholes: Messages) -> Floats:
    """A few voters, so that one mislabelled example does not make its neighbours look wrong."""
    spans, embeddings = list(itertools.pairwise(index.bank.starts)), wholes.features.embeddings
    support = []
    for matches in index.bank.search_in_blocks(embeddings):
        similarities = matches.similarities
        support.append(
            np.stack([np.sort(similarities[:, a:b])[:, -VOTERS:].mean(axis=1) for a, b in spans], axis=1)
        )
    return np.concatenate(support)
