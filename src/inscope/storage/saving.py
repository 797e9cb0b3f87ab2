"""A ModelState to and from the files of a saved model. docs/saved-models.md describes the format."""

import json
import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from inscope.data.dataset import Description
from inscope.entities.extractor import Extractor
from inscope.errors import InscopeError
from inscope.model.encoder import Encoder
from inscope.model.index import Index
from inscope.model.settings import DecisionSettings, FollowUpModel
from inscope.model.state import ModelState, Origin
from inscope.scoring.background import GenericEmbeddings
from inscope.scoring.bank import Bank
from inscope.scoring.calibration import Calibration, OwnThreshold, Prior, Source
from inscope.scoring.error_budget import ErrorBudget, Outcomes, SampleSource, Selector
from inscope.scoring.scorers import SCORERS
from inscope.storage import card, folder
from inscope.storage.migration import migrate

ARRAYS, TEXTS, FOLLOW_UPS = "arrays.safetensors", "texts.json", "followups.json"
GENERIC = ("generic.pleasantries", "generic.others")
FITTED = "scorer."  # the prefix of the scorer's arrays

EncoderOpener = Callable[[Mapping[str, bytes], int | None], Encoder]
"""Makes the encoder from a model's files and a number of threads."""


class _OwnThresholdFields(BaseModel):
    threshold: float = Field(allow_inf_nan=False)
    false_reject: float | None = Field(gt=0, lt=1)
    guessed: bool = False


class _ErrorBudgetFields(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True)

    max_error: float = Field(gt=0, lt=1)
    selector: Selector
    source: SampleSource
    stale: bool
    cutoff: float | None

    def with_arrays(self, arrays: Mapping[str, np.ndarray], prefix: str) -> ErrorBudget:
        sample = Outcomes(*(arrays[f"{prefix}.sample.{name}"] for name in Outcomes._fields))
        return ErrorBudget(sample=sample, **dict(self))


class _CalibrationFields(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    threshold: float
    clause_threshold: float
    margin: float | None
    floor: float | None
    false_reject: float = Field(gt=0, lt=1)
    calibrated_on: Source
    calibration_stale: bool
    refitted: bool
    prior: Prior | None
    intent_thresholds: dict[str, _OwnThresholdFields]
    coverage: float = Field(ge=0, lt=1)
    temperature: float = Field(gt=0)
    error_budget: _ErrorBudgetFields | None

    def with_arrays(self, arrays: Mapping[str, np.ndarray], prefix: str, intents: list[str]) -> Calibration:
        return Calibration(
            scores=arrays[f"{prefix}.scores"],
            margins=arrays[f"{prefix}.margins"],
            source=self.calibrated_on,
            false_reject=self.false_reject,
            temperature=self.temperature,
            coverage=self.coverage,
            stale=self.calibration_stale,
            refitted=self.refitted,
            prior=self.prior,
            labels=arrays[f"{prefix}.labels"],
            floor=-math.inf if self.floor is None else self.floor,
            threshold=self.threshold,
            clause_threshold=self.clause_threshold,
            margin=self.margin,
            error_budget=self.error_budget.with_arrays(arrays, prefix) if self.error_budget else None,
            own={
                intents.index(name): OwnThreshold(**own.model_dump())
                for name, own in self.intent_thresholds.items()
            },
        )


class _Manifest(_CalibrationFields):
    intents: list[str]
    out_of_scope_labels: list[str]
    scorer: str
    small_talk: list[int]
    decision: DecisionSettings
    contexts: dict[str, list[str]]
    descriptions: dict[str, Description]
    previous_calibration: _CalibrationFields | None
    origin: Origin


def save(state: ModelState, path: Path) -> None:
    index, calibration, previous = state.index, state.calibration, state.previous_calibration
    manifest = _Manifest(
        **_fields(calibration, index.intents).model_dump(),
        intents=index.intents,
        out_of_scope_labels=index.labels[index.bank.intents :],
        scorer=index.scorer,
        small_talk=index.small_talk,
        decision=index.settings,
        contexts={intent: sorted(needed) for intent, needed in sorted(state.contexts.items())},
        descriptions=dict(sorted(state.descriptions.items())),
        previous_calibration=_fields(previous, index.intents) if previous else None,
        origin=state.origin,
    )
    files = state.encoder.files() | {ARRAYS: safetensors.numpy.save(_arrays(state))}
    files[FOLLOW_UPS] = state.follow_ups.model_dump_json().encode()
    if state.extractor:
        files |= state.extractor.files()
    if index.texts is not None:
        files[TEXTS] = json.dumps(index.texts, indent=0).encode()
    entity_types = state.extractor.types if state.extractor else []
    folder.check_destination(path)
    with folder.locked(path) as target:  # so that the card is of the model beside it
        folder.write(target, manifest.model_dump(), files)
        card.write(target, card.describe(index, calibration, state.origin, entity_types))


def _fields(calibration: Calibration, intents: list[str]) -> _CalibrationFields:
    budget = calibration.error_budget
    return _CalibrationFields(
        threshold=calibration.threshold,
        clause_threshold=calibration.clause_threshold,
        margin=calibration.margin,
        floor=calibration.floor if math.isfinite(calibration.floor) else None,
        false_reject=calibration.false_reject,
        calibrated_on=calibration.source,
        calibration_stale=calibration.stale,
        refitted=calibration.refitted,
        prior=calibration.prior,
        intent_thresholds={
            intents[intent]: _OwnThresholdFields(**own._asdict())
            for intent, own in sorted(calibration.own.items())
        },
        coverage=calibration.coverage,
        temperature=calibration.temperature,
        error_budget=_ErrorBudgetFields.model_validate(budget) if budget else None,
    )


def _arrays(state: ModelState) -> dict[str, np.ndarray]:
    index = state.index
    arrays: dict[str, np.ndarray] = {
        "bank.vectors": index.bank.runs,
        "bank.labels": index.bank.labels,
        "bank.keys": index.keys,
        "bank.stances": index.stances,
    }
    if len(index.bank.runs) < len(index.bank.labels):
        arrays["bank.firsts"] = index.bank.firsts.astype(np.int32)
    if index.generic:
        arrays |= {"bank.background": index.bank.background, **dict(zip(GENERIC, index.generic, strict=True))}
    for prefix, calibration in (("calibration", state.calibration), ("previous", state.previous_calibration)):
        if calibration:
            arrays |= {f"{prefix}.scores": calibration.scores, f"{prefix}.margins": calibration.margins}
            arrays[f"{prefix}.labels"] = calibration.labels.astype(np.int32)
        if calibration and calibration.error_budget:
            sample = calibration.error_budget.sample._asdict()
            arrays |= {f"{prefix}.sample.{name}": array for name, array in sample.items()}
    return arrays | {FITTED + name: np.ascontiguousarray(array) for name, array in index.fitted.items()}


def load(path: Path, threads: int | None, open_encoder: EncoderOpener) -> ModelState:
    return migrate(*folder.read(path), partial(_state_of, path, threads, open_encoder))


def _state_of(
    path: Path,
    threads: int | None,
    open_encoder: EncoderOpener,
    fields: Mapping[str, Any],
    files: Mapping[str, bytes],
) -> ModelState:
    """The model in files of the current format. Its thresholds are taken as they stand."""
    try:
        manifest = _Manifest.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise folder.damaged(path, f"{folder.MANIFEST}, field {fault['loc'][0]}: {fault['msg']}") from error
    if manifest.scorer not in SCORERS:
        raise InscopeError(
            f"The model in {path} has the scorer {manifest.scorer!r}, unknown here. Upgrade inscope."
        )

    arrays = safetensors.numpy.load(files[ARRAYS])
    index = Index(
        labels=manifest.intents + manifest.out_of_scope_labels,
        texts=json.loads(files[TEXTS]) if TEXTS in files else None,
        bank=Bank(
            arrays["bank.vectors"],
            arrays["bank.labels"],
            len(manifest.intents),
            arrays.get("bank.background"),
            arrays.get("bank.firsts"),
        ),
        scorer=manifest.scorer,
        fitted={
            name.removeprefix(FITTED): array for name, array in arrays.items() if name.startswith(FITTED)
        },
        keys=arrays["bank.keys"],
        stances=arrays["bank.stances"],
        generic=GenericEmbeddings(*(arrays[name] for name in GENERIC)) if GENERIC[0] in arrays else None,
        small_talk=manifest.small_talk,
        settings=manifest.decision,
    )
    earlier = manifest.previous_calibration
    if {*manifest.intent_thresholds, *(earlier.intent_thresholds if earlier else ())} - set(manifest.intents):
        raise folder.damaged(path, f"{folder.MANIFEST} has a threshold for an intent that the model lacks")
    calibration = manifest.with_arrays(arrays, "calibration", manifest.intents)
    previous = earlier.with_arrays(arrays, "previous", manifest.intents) if earlier else None
    if len(index.labels) != index.bank.labels[-1] + 1:
        raise folder.damaged(path, f"the labels in {folder.MANIFEST} are not those of its examples")
    if not manifest.contexts.keys() <= set(manifest.intents):
        raise folder.damaged(path, f"{folder.MANIFEST} has contexts for an intent that the model lacks")
    contexts = {intent: frozenset(needed) for intent, needed in manifest.contexts.items()}
    follow_ups = FollowUpModel.model_validate_json(files[FOLLOW_UPS])
    encoder, extractor = open_encoder(files, threads), Extractor.from_files(files)
    return ModelState(
        encoder,
        index,
        calibration,
        manifest.origin,
        previous,
        contexts,
        extractor,
        manifest.descriptions,
        follow_ups,
    )
