"""Changing a model's examples, without training."""

from collections.abc import Callable, Collection, Sequence, Set
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from inscope.data import Dataset, Example
from inscope.data.checks import warn_about_additions
from inscope.data.descriptions import description_rows, with_description_rows, without_examples
from inscope.data.splits import canonical
from inscope.data.words import message_key
from inscope.errors import InscopeError, counted, listing, look_up, warn
from inscope.model.decision import decide
from inscope.model.index import Index, Row, rows_of
from inscope.model.message_scores import score_messages
from inscope.model.messages import read_messages, whole_of
from inscope.model.pipeline import find_entities
from inscope.model.state import ModelState
from inscope.model.static_encoder import EmbeddingEncoder
from inscope.model.thresholds import with_guesses
from inscope.scoring.bank import SAME
from inscope.scoring.calibration import Calibration
from inscope.scoring.features import Features
from inscope.scoring.scorers import SCORERS
from inscope.text.spelling import MIN_TEXTS_OF_PRIVATE_WORD, Speller

RETRAIN_ABOVE_UNTUNED_SHARE = 0.2  # of the intents, or of the examples


@dataclass(frozen=True)
class Change:
    """What `add` or `remove` did. A relabelled example counts as both added and removed."""

    added_examples: int
    removed_examples: int
    added_intents: list[str]
    removed_intents: list[str]
    recalibrate: bool  # whether a budget is void until the model is calibrated on data
    retrain: bool  # whether the encoder is now untuned for so much of the model that training would pay

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def with_examples(state: ModelState, dataset: Dataset) -> tuple[ModelState, Change]:
    _check_editable(state.index)
    # A name alone does not replace what the model knows of an intent.
    described = {
        i: each for i, each in dataset.descriptions.items() if any(each) or i not in state.descriptions
    }
    index, given = state.index, _usable(state, dataset)
    # New words change how other messages are read, so only examples that void the bound anyway bring them.
    known = set(index.intents)
    novel = [e for e in given if e.out_of_scope or e.intent not in known]
    state = _with_vocabulary(state, [example.text for example in novel if not example.traffic])
    outdated = {
        (message_key(row.text), intent)
        for intent in described.keys() & state.descriptions.keys()
        for row in description_rows(intent, state.descriptions[intent])
    }
    contexts, descriptions = {**state.contexts, **dataset.contexts}, {**state.descriptions, **described}
    state = replace(state, contexts=contexts, descriptions=descriptions)
    offered = rows_of(given, state.encoder.encode([example.text for example in given]).embeddings)

    def claims(rows: Sequence[Row]) -> list[tuple[int, str | None]]:
        return [(row.key, None if row.example.out_of_scope else row.example.intent) for row in rows]

    old, new = claims(index.rows()), {claim: row for row, claim in enumerate(claims(offered))}
    # Intents that need different contexts may share a text, such as "yes".
    claimed = (claim for claim, row in new.items() if not given[row].synthetic)
    taken = {(message, state.contexts.get(intent or "")) for message, intent in claimed}
    moved = {
        row
        for row, (message, intent) in enumerate(old)
        if (message, intent) not in new and (message, state.contexts.get(intent or "")) in taken
    }
    if moved:
        warn(f"The model held {counted(len(moved), 'text')} under another label, which the new one replaces.")
    fresh = {new[claim] for claim in new.keys() - set(old)}
    rows = sorted(fresh | _missed(state, given, set(new.values()) - fresh))
    dropped = {row for row, claim in enumerate(old) if claim in outdated and claim not in new}
    state, change = _edited(state, moved | dropped, [offered[row] for row in rows])
    if rows and (change.added_intents or state.calibration.source == "descriptions"):
        unseen = without_examples(given) & set(change.added_intents)
        state = replace(
            state, calibration=with_guesses(state.encoder, state.index, state.calibration, unseen)
        )
    return state, change


def without_intents(
    state: ModelState, labels: Collection[str], keep_out_of_scope: bool = False
) -> tuple[ModelState, Change]:
    _check_editable(state.index)
    for label in labels:
        look_up(dict.fromkeys(state.index.labels), label, "intent")
    held = state.index.rows()
    removed = {place for place, row in enumerate(held) if row.example.intent in labels}
    orphans = [row for row in held if row.example.intent in labels and not row.example.out_of_scope]
    if keep_out_of_scope:
        relabelled = (
            row.example._replace(intent=f"out_of_scope/{row.example.intent}", out_of_scope=True)
            for row in orphans
        )
        return _edited(
            state, removed, [row._replace(example=e) for row, e in zip(orphans, relabelled, strict=True)]
        )
    edited, change = _edited(state, removed, [])
    if orphans:
        scores, _ = edited.index.score(Features(np.array([row.vector for row in orphans])))
        if taken := int(edited.calibration.accepts(scores.in_scope, scores.intents.argmax(axis=1)).sum()):
            warn(
                f"Other intents now accept {taken:,} of the {counted(len(orphans), 'example')} removed, and so will "
                "answer messages like them. To have those rejected, add the examples again as out_of_scope. "
                "`remove --keep-out-of-scope` does both in one step."
            )
    return edited, change


def without_messages(state: ModelState, keys: Set[int]) -> ModelState:
    """The model without the examples that it was given after training, if they have these keys."""
    rows = {row for row, key in enumerate(state.index.keys.tolist()) if key in keys}
    if not rows:
        return state
    genuine = sum(row < state.index.bank.starts[-1] for row in rows)
    origin = state.origin.model_copy(update={"added_examples": state.origin.added_examples - int(genuine)})
    return _edited(replace(state, origin=origin), rows, [])[0]


def without_texts(state: ModelState) -> ModelState:
    """The model with no example's text, and no checksum of a word that only one example has."""
    if state.index.texts is None:
        return state
    texts = [text for text in state.index.texts if text is not None]
    state = with_speller(state, lambda speller: speller.without_rare_words(texts))
    extractor = state.extractor and state.extractor.without_rare_words(texts)
    return replace(state, index=replace(state.index, texts=None), extractor=extractor)


def with_speller(state: ModelState, change: Callable[[Speller], Speller]) -> ModelState:
    """The model with another spelling vocabulary. One that corrects no spelling stays as it is."""
    encoder = state.encoder
    if not isinstance(encoder, EmbeddingEncoder) or not encoder.reader.speller.ranks:
        return state
    reader = replace(encoder.reader, speller=change(encoder.reader.speller))
    return replace(state, encoder=encoder.reading_with(reader))


def _check_editable(index: Index) -> None:
    if not SCORERS[index.scorer].editable:
        raise InscopeError(
            f"This model's scorer, {index.scorer!r}, was fitted to the examples that it was trained on, so none "
            "can be added or removed. Train it again, or use a recipe such as 'default'."
        )


def _with_vocabulary(state: ModelState, texts: list[str]) -> ModelState:
    """Add the texts' words to the spelling vocabulary, so that they are never corrected away."""
    min_texts = 1 if state.index.texts else MIN_TEXTS_OF_PRIVATE_WORD
    return with_speller(state, lambda speller: speller.with_words_of(texts, min_texts))


def _missed(state: ModelState, given: list[Example], held: set[int]) -> set[int]:
    """Of the rows that the model holds, those it gets wrong because they share a vector with others."""
    if not (rows := [row for row in held if not given[row].out_of_scope]):
        return set()
    scores = score_messages(state.index, read_messages(state.encoder, [given[row].text for row in rows]))
    labels = state.index.numbers(given[row] for row in rows)
    wrong = decide(scores, state.calibration) != labels
    shares_a_vector = scores.intents[np.arange(len(rows)), labels] < SAME
    return {rows[position] for position in np.flatnonzero(wrong & shares_a_vector)}


def _usable(state: ModelState, dataset: Dataset) -> list[Example]:
    """The examples that the model can read, in the order of a bank, under its own out-of-scope labels."""
    outside = set(state.index.labels) - set(state.index.intents)
    marked = tuple(e._replace(out_of_scope=e.out_of_scope or e.intent in outside) for e in dataset)
    warn_about_additions(replace(dataset, examples=marked), state.index.intents)
    if dataset.word_lists:
        warn("`add` does not take in synonyms or lookups. To use them, train the model again.")
    _warn_of_unlearned_entities(state, dataset)
    examples = canonical(with_description_rows(replace(dataset, examples=marked)))
    unreadable = {e.text for e in examples if isinstance(whole_of(state.encoder.reader, e.text), str)}
    if unreadable:
        shown = listing(sorted(unreadable), 3)
        warn(f"Left out {counted(len(unreadable), 'text')} that the model cannot score: {shown}.")
    if not (usable := [example for example in examples if example.text not in unreadable]):
        raise InscopeError("Nothing to add: the data has no labelled message that the model can score.")
    return usable


def _warn_of_unlearned_entities(state: ModelState, dataset: Dataset) -> None:
    """`add` keeps the model's entities as they are, so say which spans and patterns it lacks."""
    texts = list(dataset.spans)
    found = find_entities(state, texts, read_messages(state.encoder, texts if state.extractor else []))
    missed = [
        span.entity
        for text, entities in zip(texts, found, strict=True)
        for span in dataset.spans[text]
        if (span.start, span.end, span.entity, span.role)
        not in {(e.start, e.end, e.entity, e.role) for e in entities}
    ]
    if missed:
        warn(
            f"`add` does not learn entities, and the model misses {counted(len(missed), 'new span')}, of "
            f"{listing(sorted(set(missed)))}. To learn them, train it again on all its data."
        )
    if set(dataset.patterns) - {
        matcher.pattern for matcher in (state.extractor.matchers if state.extractor else ())
    }:
        warn("`add` does not take in patterns. To use them, train the model again.")


def _edited(state: ModelState, removed: Set[int], new_rows: list[Row]) -> tuple[ModelState, Change]:
    """The model without these rows of its bank, and with the new ones."""
    old, held, added = state.index, state.index.examples(), [row.example for row in new_rows]
    if all(e.out_of_scope or row in removed for row, e in enumerate(held)) and all(
        e.out_of_scope for e in added
    ):
        raise InscopeError("That would leave the model with no intent, so nothing was changed.")
    index = old.edited(removed, new_rows)

    gained, lost = set(index.intents) - set(old.intents), set(old.intents) - set(index.intents)
    # More examples of known intents raise scores, though a regression lowers a few. Anything else voids the bound.
    voids_bound = bool(gained or removed) or any(example.out_of_scope for example in added)
    refitted = bool(added and SCORERS[index.scorer].learn_from_bank)

    def aged(each: Calibration) -> Calibration:
        each = each.for_intents(old.intents, index.intents)
        # Any example can turn a declined message into a wrong answer.
        if each.error_budget and (added or removed):
            each = replace(each, error_budget=replace(each.error_budget, stale=True))
        return replace(each, stale=each.stale or voids_bound, refitted=each.refitted or refitted)

    calibration, previous = (
        aged(state.calibration),
        state.previous_calibration and aged(state.previous_calibration),
    )

    untuned_intents = sorted({*state.origin.added_intents, *gained} - lost)
    # Which of a trained intent's examples were added is not recorded, so only whole added intents count as gone.
    gone = sum(example.intent in lost and example.intent in state.origin.added_intents for example in held)
    untuned_examples = state.origin.added_examples - gone + sum(not example.out_of_scope for example in added)
    origin = state.origin.model_copy(
        update={"added_intents": untuned_intents, "added_examples": untuned_examples}
    )
    untuned = max(len(untuned_intents) / len(index.intents), untuned_examples / int(index.bank.starts[-1]))
    retrain = bool(origin.settings.get("objectives")) and untuned > RETRAIN_ABOVE_UNTUNED_SHARE
    change = Change(len(added), len(removed), sorted(gained), sorted(lost), calibration.is_void, retrain)
    contexts = {intent: state.contexts[intent] for intent in index.intents if intent in state.contexts}
    edited = replace(
        state,
        index=index,
        calibration=calibration,
        origin=origin,
        previous_calibration=previous,
        contexts=contexts,
        descriptions={intent: each for intent, each in state.descriptions.items() if intent in index.intents},
    )
    return edited, change
