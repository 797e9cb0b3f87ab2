"""Changing a model's examples, without training."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from inscope.data import Dataset, Example, text_key
from inscope.data.findings import warn_briefly
from inscope.data.splits import canonical
from inscope.errors import InscopeError, counted, listing, look_up, warn
from inscope.model.decision import decide, score_messages
from inscope.model.encoder import OnnxEncoder
from inscope.model.index import Index
from inscope.model.messages import read_messages, screen
from inscope.model.state import ModelState
from inscope.model.tokenizer import Tokenizer
from inscope.scoring.bank import as_int8
from inscope.scoring.features import Features, Floats
from inscope.scoring.scorers import SCORERS

SAME = 0.9999  # the cosine of a text to its own vector is at least this
RETRAIN_ABOVE_UNTUNED_SHARE = 0.2  # of the intents, or of the examples


@dataclass(frozen=True)
class Change:
    """What `add` or `remove` did. A relabelled example counts as both added and removed."""

    added_examples: int
    removed_examples: int
    added_intents: list[str]
    removed_intents: list[str]
    recalibrate: bool  # whether the false-rejection budget is void until the model is calibrated on data
    retrain: bool  # whether the encoder is now untuned for so much of the model that training would pay

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def with_examples(state: ModelState, dataset: Dataset) -> tuple[ModelState, Change]:
    _check_editable(state.index)
    index, given = state.index, _usable(state, dataset)
    # New words change how other messages are read, so only examples that void the bound anyway bring them.
    state = _with_vocabulary(
        state, [e.text for e in given if e.out_of_scope or e.intent not in index.intents]
    )
    features = state.encoder.encode([example.text for example in given])
    vectors = as_int8(features.embeddings).astype(np.float32)
    held = index.examples()

    def claims(examples: Sequence[Example], vectors: Floats) -> list[tuple[str | bytes, str | None]]:
        """Each row's message and intent. A model saved without its texts knows a message by its vector."""
        return [
            (text_key(e.text) if index.texts else vector.tobytes(), None if e.out_of_scope else e.intent)
            for e, vector in zip(examples, vectors, strict=True)
        ]

    old = claims(held, index.bank.vectors)
    new = {claim: row for row, claim in enumerate(claims(given, vectors))}
    messages = {message for message, _ in new}
    kept = [row for row, claim in enumerate(old) if claim in new or claim[0] not in messages]
    if moved := len(held) - len(kept):
        warn(f"The model held {counted(moved, 'text')} under another label, which the new one replaces.")
    fresh = {new[claim] for claim in new.keys() - set(old)}
    rows = sorted(fresh | _missed(state, given, set(new.values()) - fresh))
    return _edited(state, kept, [given[row] for row in rows], vectors[rows])


def without_intents(state: ModelState, labels: Collection[str]) -> tuple[ModelState, Change]:
    _check_editable(state.index)
    for label in labels:
        look_up(dict.fromkeys(state.index.labels), label, "intent")
    kept = [row for row, example in enumerate(state.index.examples()) if example.intent not in labels]
    return _edited(state, kept, [], np.empty((0, state.index.bank.stored.shape[1]), np.float32))


def _check_editable(index: Index) -> None:
    if not SCORERS[index.scorer].editable:
        raise InscopeError(
            f"This model's scorer, {index.scorer!r}, was fitted to the examples that it was trained on, so none "
            "can be added or removed. Train it again, or use a nearest-neighbour recipe such as 'default'."
        )


def _with_vocabulary(state: ModelState, texts: list[str]) -> ModelState:
    """Add the texts' words to the spelling vocabulary, so that they are never corrected away."""
    if not texts or not isinstance(state.encoder, OnnxEncoder) or not state.encoder.tokenizer.speller.ranks:
        return state
    old = state.encoder
    tokenizer = Tokenizer(
        old.tokenizer.spec, old.tokenizer.speller.with_words_of(texts), old.tokenizer.preparation
    )
    return replace(state, encoder=OnnxEncoder(old.graph, tokenizer, old.threads, old.token_bag))


def _missed(state: ModelState, given: list[Example], held: set[int]) -> set[int]:
    """Of the rows that the model holds, those it gets wrong because they share a vector with others."""
    if not (rows := [row for row in held if not given[row].out_of_scope]):
        return set()
    scores = score_messages(state.index, read_messages(state.encoder, [given[row].text for row in rows]))
    labels = state.index.numbers(given[row] for row in rows)
    wrong = decide(scores, state.calibration.threshold) != labels
    shares_a_vector = scores.intents[np.arange(len(rows)), labels] < SAME
    return {rows[position] for position in np.flatnonzero(wrong & shares_a_vector)}


def _usable(state: ModelState, dataset: Dataset) -> list[Example]:
    """The examples that the model can read, in the order of a bank, under its own out-of-scope labels."""
    warn_briefly(dataset.findings)
    outside = set(state.index.labels) - set(state.index.intents)
    examples = canonical(e._replace(out_of_scope=e.out_of_scope or e.intent in outside) for e in dataset)
    unreadable = {e.text for e in examples if isinstance(screen(state.encoder.tokenizer, e.text), str)}
    if unreadable:
        shown = listing(sorted(unreadable), 3)
        warn(f"Left out {counted(len(unreadable), 'text')} that the model cannot score: {shown}.")
    if not (usable := [example for example in examples if example.text not in unreadable]):
        raise InscopeError("Nothing to add: the data has no labelled message that the model can score.")
    return usable


def _edited(
    state: ModelState, kept: list[int], added: list[Example], vectors: Floats
) -> tuple[ModelState, Change]:
    """The model with only these rows of its bank, and the added ones."""
    old, held = state.index, state.index.examples()
    examples = [held[row] for row in kept] + added
    if all(example.out_of_scope for example in examples):
        raise InscopeError("That would leave the model with no intent, so nothing was changed.")
    index = Index.fit(
        examples, Features(np.concatenate([old.bank.vectors[kept], vectors])), old.scorer, old.generic
    )
    if old.texts is None:
        index = replace(index, texts=None)

    gained, lost = set(index.intents) - set(old.intents), set(old.intents) - set(index.intents)
    # More examples of known intents only raise scores. Anything else may lower them, or was never measured.
    voids_bound = bool(gained) or len(kept) < len(held) or any(example.out_of_scope for example in added)
    calibration = replace(state.calibration, stale=state.calibration.stale or voids_bound)

    untuned_intents = sorted({*state.origin.added_intents, *gained} - lost)
    untuned_examples = state.origin.added_examples + sum(not example.out_of_scope for example in added)
    origin = state.origin.model_copy(
        update={"added_intents": untuned_intents, "added_examples": untuned_examples}
    )
    untuned = max(len(untuned_intents) / len(index.intents), untuned_examples / int(index.bank.starts[-1]))
    retrain = bool(origin.settings.get("objectives")) and untuned > RETRAIN_ABOVE_UNTUNED_SHARE
    change = Change(
        len(added), len(held) - len(kept), sorted(gained), sorted(lost), calibration.stale, retrain
    )
    return replace(state, index=index, calibration=calibration, origin=origin), change
