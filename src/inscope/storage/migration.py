"""Bringing a model of an earlier format up to date as it loads. No other code asks how old a model is.

Earlier formats left some numbers to the code of their time. Those stand here as literals, and never change.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy

from inscope.data.words import message_key
from inscope.model.edits import with_speller
from inscope.model.index import UNKNOWN_KEY
from inscope.model.settings import packaged_follow_ups
from inscope.model.state import ModelState
from inscope.model.thresholds import score_floor
from inscope.scoring.background import small_talk
from inscope.scoring.calibration import Calibration
from inscope.scoring.features import OUTSIDE
from inscope.storage.folder import FORMAT_VERSION
from inscope.text.stance import UNKNOWN_STANCE, StanceTagger, stance_of_example

Manifest = dict[str, Any]
Files = dict[str, bytes]

DECISION = {
    "part_penalty": 0.03,
    "whole_first": 0.7,
    "refusal_margin": 0.08,
    "same_intent_margin": 0.35,
    "opposite_margin": 0.08,
    "refusing_example_margin": 0.1,
    "min_correction_score": 0.25,
    "share_of_refused": 0.7,
    "min_reply_cosine": 0.5,
    "min_pleasantries": 3,
    "min_pleasantry_cosine": 0.7,
    "boundary_weight": 0,
    "boundary_margin": 0.2,
    "min_request_score": 0.35,
    "min_request_score_after_comma": 0.45,
    "clause_penalty": 0.04,
    "clear_odds": 4,
    "context_odds": 2,
    "min_shared_cosine": 0.8,
    "distance_penalty": 1.25,
}
FRAGMENTS = (999, 1279)  # their rows among the generic texts
CUTTING = {
    "max_uncut_tokens": 9,
    "max_part_words": 20,
    "window": 10,
    "stride": 5,
    "max_parts": 500,
    "min_clause_words": 2,
    "max_clauses": 32,
}


def migrate(
    manifest: Manifest, files: Files, open_model: Callable[[Manifest, Files], ModelState]
) -> ModelState:
    """Open a model of any released format, with a function that reads only the current one."""
    if manifest["format_version"] == FORMAT_VERSION:
        return open_model(manifest, files)
    _update_reader(manifest, files)
    _update_arrays(manifest, files)
    # No earlier answer depended on the follow-up weights, so today's serve.
    follow_ups = packaged_follow_ups().model_copy(update={"fragments": FRAGMENTS})
    files["followups.json"] = follow_ups.model_dump_json().encode()
    return _corrected(open_model(_updated_manifest(manifest), files))


def _updated_manifest(manifest: Manifest) -> Manifest:
    """The two lesser thresholds were not stored, so `_corrected` derives them."""

    def calibration(fields: Manifest) -> Manifest:
        added: Manifest = {
            "refitted": False,
            "prior": None,
            "intent_thresholds": {},
            "floor": None,
            "margin": None,
            "error_budget": None,
        }
        renamed = {"calibrated_on": "truncated"} if fields.get("calibrated_on") == "stand-ins" else {}
        return added | fields | renamed | {"clause_threshold": fields.get("threshold")}

    previous = manifest.get("previous_calibration")
    added = {"small_talk": [], "contexts": {}, "decision": DECISION, "descriptions": {}}
    return added | calibration(manifest) | {"previous_calibration": previous and calibration(previous)}


def _update_arrays(manifest: Manifest, files: Files) -> None:
    arrays = safetensors.numpy.load(files["arrays.safetensors"])
    if "bank.keys" not in arrays:
        keys = np.full(len(arrays["bank.labels"]), UNKNOWN_KEY, np.int64)
        if "texts.json" in files:
            keys[:] = list(map(message_key, json.loads(files["texts.json"])))
        arrays["bank.keys"] = keys
    arrays["bank.stances"] = np.full(len(arrays["bank.labels"]), UNKNOWN_STANCE, np.int8)
    if "texts.json" in files and "stance.onnx" in files:  # only a model with a tagger looks at them
        arrays["bank.stances"][:] = list(map(stance_of_example, json.loads(files["texts.json"])))
    for prefix in ("calibration", "previous"):
        if (scores := arrays.get(f"{prefix}.scores")) is not None:
            arrays.setdefault(f"{prefix}.labels", np.full(len(scores), OUTSIDE, np.int32))
    if manifest.get("scorer") == "cosine":
        arrays["scorer.out_of_scope_penalty"] = np.array([2.0])
    if manifest.get("scorer") == "kernel":
        penalties = arrays.pop("scorer.handicaps")
        arrays |= {
            "scorer.imbalance_penalties": penalties,
            "scorer.ridge_shares": np.array([0.5, arrays.pop("scorer.ridge_share").item()], np.float32),
            "scorer.sharpness": np.array([2], np.float32),
            "scorer.background_penalty": np.array([0.25 * min(1, 20 / len(penalties))]),
            "scorer.min_rewording_cosine": np.array([0.7]),
        }
    files["arrays.safetensors"] = safetensors.numpy.save(arrays)


def _update_reader(manifest: Manifest, files: Files) -> None:
    old = json.loads(files.get("reading.json", b"{}"))
    if normaliser := old.get("preparation"):
        normaliser["synonyms"] = normaliser.pop("stand_ins", {})
        # The stance tagger takes the place of the rules for refusals, which were in the code.
        if StanceTagger.packaged().knows(
            "en" if normaliser["english"] else manifest["origin"].get("language")
        ):
            files["stance.onnx"] = StanceTagger.packaged().graph
    reading = {
        "normaliser": normaliser,
        "cutting": CUTTING,
        "alphabet": old.get("alphabet", ""),
        "min_length_to_substitute": 6,
        "everyday_words": 12_000,
    }
    files["reading.json"] = json.dumps(reading).encode()
    files["pooling.json"] = json.dumps({"token_bag": old.get("token_bag", 0)}).encode()
    files.setdefault("words.json", b"[]")


def _corrected(state: ModelState) -> ModelState:
    """Undo the faults that earlier releases saved into a model."""
    state = _without_learned_texts(state)
    index, previous = state.index, state.previous_calibration
    if index.generic:  # an intent with many unusual greetings was not known for small talk
        index = replace(index, small_talk=sorted({*index.small_talk, *small_talk(index.bank, index.generic)}))

    # Finding the floor slows the load, so it is done only where a threshold may lie under it.
    doubtful = any(map(_may_let_everything_in, filter(None, (state.calibration, previous))))
    floor = score_floor(state.encoder, index) if index.generic and doubtful else -np.inf

    def floored(old: Calibration) -> Calibration:
        own = {
            intent: each._replace(threshold=max(each.threshold, floor)) if each.false_reject else each
            for intent, each in old.own.items()
        }
        return replace(
            replace(old, floor=floor).with_thresholds(), threshold=max(old.threshold, floor), own=own
        )

    return replace(
        state,
        index=index,
        calibration=floored(state.calibration),
        previous_calibration=previous and floored(previous),
    )


def _may_let_everything_in(old: Calibration) -> bool:
    """Wrong labels, a small budget, or refusals, which scored below 0, could each set such a threshold."""
    return old.source in ("valid", "traffic") or old.false_reject < 0.05 or bool((old.scores < 0).any())


def _without_learned_texts(state: ModelState) -> ModelState:
    """`learn` saved customers' messages, and checksums of their words."""
    index, learned = state.index, set(state.origin.learned)
    if not learned or index.texts is None:
        return state
    texts = [
        None if key in learned else text for text, key in zip(index.texts, index.keys.tolist(), strict=True)
    ]
    written = [text for text in texts if text is not None]
    state = with_speller(state, lambda speller: speller.without_rare_words(written, min_texts=1))
    return replace(state, index=replace(index, texts=texts))
