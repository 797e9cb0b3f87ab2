"""Two models on the same messages: what got better, what got worse, and whether that is more than chance."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inscope._utils import Progress, blocks
from inscope.data import Dataset, spelled_as
from inscope.data.findings import warn_briefly
from inscope.errors import InscopeError, listing, warn
from inscope.evaluation.evaluation import with_judged_entities
from inscope.evaluation.span_metrics import span_errors
from inscope.model.classifier import Classifier
from inscope.model.encoder import BLOCK_SIZE
from inscope.model.state import ModelState
from inscope.traffic.answers import NO_INTENT, Names, answer, answer_labelled, paired_figures, true_names
from inscope.traffic.paired import Paired, paired_shares

LOWER_IS_BETTER = ("error", "false_reject")
SIGNIFICANCE = 0.025  # one-sided, as a 95% interval is


@dataclass(frozen=True)
class Changed:
    """A message that the two models answer differently. None stands for a rejection, or for out of scope."""

    text: str
    old: str | None
    new: str | None
    label: str | None = None
    count: int = 1


@dataclass(frozen=True)
class Comparison:
    messages: int
    labelled: bool
    changed: list[Changed]  # the commonest first
    fixed: list[Changed] = field(default_factory=list)
    broken: list[Changed] = field(default_factory=list)
    figures: dict[str, Paired] = field(default_factory=dict)
    per_intent: dict[str, Paired] = field(default_factory=dict)  # answered rightly, the worst change first
    regressions: list[str] = field(default_factory=list)  # figures that worsened by more than chance
    regressed_intents: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def comparison_on_log(old: ModelState, new: ModelState, log: Iterable[str]) -> Comparison:
    changes: Counter[tuple[str, str, str]] = Counter()
    lines = 0
    for block in blocks(log, 16 * BLOCK_SIZE):
        copies = Counter(block)
        lines, texts = lines + len(block), list(copies)
        for text, before, after in zip(
            texts, answer(old, texts).given, answer(new, texts).given, strict=True
        ):
            if before != after:
                changes[text, before, after] += copies[text]
    changed = [
        Changed(text, a or None, b or None, count=count) for (text, a, b), count in changes.most_common()
    ]
    return Comparison(lines, False, changed)


def comparison_on_labels(
    old: ModelState, new: ModelState, dataset: Dataset, progress: Progress
) -> Comparison:
    """A label is in scope if either model knows it, so that both are judged on the same rows."""
    if not len(dataset):
        raise InscopeError("The test data has no labelled message.")
    dataset = spelled_as(dataset, [*old.index.labels, *new.index.labels])
    intents, texts = {*old.index.intents, *new.index.intents}, dataset.texts
    truth = true_names(dataset, intents)
    held = {name: np.array(state.index.holds(texts)) for name, state in (("old", old), ("new", new))}
    _warn_about(dataset, intents, held)
    before, after = (answer_labelled(each, dataset.examples, progress) for each in (old, new))
    rows = zip(texts, before.given, after.given, truth, strict=True)
    changes = Counter(row for row in rows if row[1] != row[2])
    changed = [
        Changed(text, a or None, b or None, label or None, count)
        for (text, a, b, label), count in changes.most_common()
    ]
    figures = paired_figures(truth, before, after)
    if dataset.spans and (
        found := paired_shares(*(_has_right_entities(each, dataset) for each in (old, new)))
    ):
        figures["entity_accuracy"] = found
    was_right, is_right = before.given == truth, after.given == truth
    per_intent = {
        intent: figure
        for intent in sorted(intents)
        if (figure := paired_shares(was_right[truth == intent], is_right[truth == intent]))
    }
    # Rows that only the new model holds would hide what it broke, so the tests are repeated without them.
    fair = held["old"] | ~held["new"]
    worse = _regressions(figures) | _regressions(paired_figures(truth[fair], before.of(fair), after.of(fair)))
    worse_intents = {
        intent
        for among in (truth != NO_INTENT, fair & (truth != NO_INTENT))
        for intent in _regressed_intents(truth[among], was_right[among], is_right[among], new.index.intents)
    }
    return Comparison(
        messages=len(texts),
        labelled=True,
        changed=changed,
        fixed=[change for change in changed if change.new == change.label],
        broken=[change for change in changed if change.old == change.label],
        figures=figures,
        per_intent=dict(sorted(per_intent.items(), key=lambda item: item[1].new - item[1].old)),
        regressions=[name for name in figures if name in worse],
        regressed_intents=sorted(worse_intents),
    )


def _has_right_entities(state: ModelState, dataset: Dataset) -> NDArray[np.bool_]:
    """For each row, whether the model finds its marked entities and no others."""
    model = Classifier(state)
    predictions = with_judged_entities(model, dataset, model.predict_many(dataset.texts))
    errors = (span_errors(dataset.spans.get(each.text, ()), each.entities) for each in predictions)
    return np.array([not missed and not spurious for missed, spurious in errors])


def _regressions(figures: Mapping[str, Paired]) -> set[str]:
    """The figures whose interval lies wholly on the worse side. A gain in one excuses no loss in another."""
    worse = {
        name for name, each in figures.items() if (each.low > 0 if name in LOWER_IS_BETTER else each.high < 0)
    }
    # Fewer answers are no fault unless genuine messages lose them.
    return worse if "false_reject" in worse else worse - {"answered"}


def _regressed_intents(
    truth: Names, was_right: NDArray[np.bool_], is_right: NDArray[np.bool_], kept: Collection[str]
) -> list[str]:
    """The intents with too many more messages broken than fixed, by a sign test.

    Tarone's correction divides the level only among the intents with enough changed answers to reach it. An
    intent that the new model lacks is not lost by chance, so it needs only more than one broken message.
    """
    from scipy.stats import binom

    changed, broken = Counter(truth[was_right != is_right]), Counter(truth[was_right & ~is_right])
    # Each intent's p-value if every change were for the worse.
    lowest = 0.5 ** np.array(list(changed.values()))
    level = SIGNIFICANCE / next(
        tests for tests in itertools.count(1) if np.sum(lowest < SIGNIFICANCE / tests) <= tests
    )
    return [
        intent
        for intent, lost in broken.items()
        if binom.sf(lost - 1, changed[intent], 0.5) < level or (lost > 1 and intent not in kept)
    ]


def _warn_about(dataset: Dataset, intents: set[str], held: Mapping[str, NDArray[np.bool_]]) -> None:
    warn_briefly(dataset.findings)
    if unknown := sorted(dataset.intents.keys() - intents):
        warn(f"Labels that neither model knows count as out of scope: {listing(unknown)}.")
    for name, rows in held.items():
        if rows.any():
            warn(
                f"The {name} model holds {rows.sum():,} of the {len(dataset):,} test rows, which flatters its figures."
            )
