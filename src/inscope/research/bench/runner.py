"""Train once, score with every scorer that applies, and keep the result."""

import hashlib
import math
import statistics
import time
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from inscope.data.splits import canonical
from inscope.errors import InscopeWarning
from inscope.evaluation.metrics import OUTSIDE, detection
from inscope.model.index import Index
from inscope.model.storage import Encoder
from inscope.processes import is_main_process
from inscope.progress import Progress
from inscope.research.bench.corpora import Splits
from inscope.research.bench.hardware import describe_hardware
from inscope.research.bench.measuring import Scored
from inscope.research.bench.results import Result, Run
from inscope.research.recipes import Recipe, resolve
from inscope.scoring.features import Features
from inscope.scoring.scorers import SCORERS
from inscope.scoring.scorers.cosine import keep_layers, nearest_in_each_layer
from inscope.training import pipeline as building

FALSE_REJECT = 0.05
LAYER_BLOCK = 256
TIMED_TEXTS = 50


def perform(run: Run, splits: Splits, data_dir: Path | None, out: Path, progress: Progress) -> Result:
    """The run's result: the one in `out` if it is of these settings and data, and otherwise a new one."""
    recipe = _with_paraphrases(resolve(run.recipe, run.paper, run.overrides), run, data_dir)
    settings = _settings(recipe)
    checksum = _digest([row[:3] for part in (splits.train, splits.valid, splits.test) for row in part])
    path = run.path(out)
    if path.exists():
        earlier = Result.read(path)
        if earlier.data_checksum == checksum and earlier.settings.items() <= settings.items():
            return earlier

    out.mkdir(parents=True, exist_ok=True)
    checkpoint = path.with_suffix(f".{_digest([settings, checksum])}.checkpoint")
    with warnings.catch_warnings(record=True, action="always", category=InscopeWarning) as caught:
        scored, by_layer, median_ms = _train_and_score(run, recipe, splits, checkpoint, progress)
    own = scored[recipe.scorer]
    result = Result(
        run=run,
        settings=settings,
        data_checksum=checksum,
        versions=building.versions(recipe),
        hardware=describe_hardware(recipe),
        warnings=list(dict.fromkeys(str(w.message) for w in caught if w.category is InscopeWarning)),
        accuracy=own.metrics()["accuracy"],
        scorers={name: scores.metrics() for name, scores in scored.items()},
        auroc_by_layer=by_layer,
        histogram=own.histogram(),
        median_ms=median_ms,
    )
    if is_main_process():
        own.write_worst(splits.test, list(splits.train.intents), path.with_suffix(".errors.csv"))
        result.write(path)
        checkpoint.unlink(missing_ok=True)
    return result


def _train_and_score(
    run: Run, recipe: Recipe, splits: Splits, checkpoint: Path, progress: Progress
) -> tuple[dict[str, Scored], list[float | None], float]:
    valid = [example for example in splits.valid if not example.out_of_scope]
    if recipe.bench_rows == "all":
        rows = building.Rows(canonical(splits.train), valid, "valid")
    else:
        rows = building.split(recipe, splits.train, None, FALSE_REJECT, run.seed)
    every_field = [field.name for field in fields(Features)]
    model = building.trained(
        recipe, rows.kept, splits.train.texts, run.seed, progress, every_field, valid, checkpoint
    )
    features = model.features([example.text for example in (*rows.unseen, *splits.test)])

    known, test = features[: -len(splits.test)], features[-len(splits.test) :]
    numbers = {intent: number for number, intent in enumerate(splits.train.intents)}
    truth = np.array([OUTSIDE if row.out_of_scope else numbers[row.intent] for row in splits.test])
    names = [name for name, scorer in SCORERS.items() if scorer.reads in features.arrays()]
    scored = {}
    for name in names:
        index, threshold = _fit(name, rows, known, recipe.bank_vectors)
        scores = index.score(test)
        best = np.where(scores.named, scores.intents.argmax(axis=1), OUTSIDE)
        scored[name] = Scored(truth, best, scores.in_scope, threshold)
        progress("Scoring", len(scored), len(names))
    by_layer = _auroc_by_layer(known[: len(rows.kept)], test, truth != OUTSIDE)
    return scored, by_layer, _median_ms(model.encoder, splits.test.texts)


def _fit(
    scorer: str, rows: building.Rows, features: Features, bank_vectors: int | None
) -> tuple[Index, float | None]:
    """The threshold is None where a scenario has no validation rows to take it from."""
    own_threshold = SCORERS[scorer].own_threshold
    if own_threshold is not None or not rows.unseen:
        return Index.fit(rows.kept, features[: len(rows.kept)], scorer), own_threshold
    index, calibration = building.fit(scorer, rows, features, FALSE_REJECT, bank_vectors)
    return index, calibration.threshold


def _auroc_by_layer(bank: Features, test: Features, inside: np.ndarray) -> list[float | None]:
    if bank.layers is None or test.layers is None:
        return []
    fitted = keep_layers(bank.layers, np.arange(len(bank)))
    blocks = np.array_split(test.layers, len(test) // LAYER_BLOCK + 1)
    layers = np.concatenate([nearest_in_each_layer(block, fitted) for block in blocks], axis=1)
    return [detection(scores[inside], scores[~inside]).auroc for scores in layers]


def _median_ms(encoder: Encoder, texts: Sequence[str]) -> float:
    seconds = []
    for text in texts[:: math.ceil(len(texts) / TIMED_TEXTS)]:
        started = time.perf_counter()
        encoder.encode([text])
        seconds.append(time.perf_counter() - started)
    return round(1000 * statistics.median(seconds), 2)


def _settings(recipe: Recipe) -> dict[str, Any]:
    """What a result depends on: a file of paraphrases counts by its content, and not by where it is."""
    settings = recipe.model_dump(mode="json")
    if recipe.paraphrases and (path := Path(recipe.paraphrases)).is_file():
        settings |= {"paraphrases": path.name, "paraphrases_checksum": _digest(path.read_bytes())}
    return settings


def _with_paraphrases(recipe: Recipe, run: Run, data_dir: Path | None) -> Recipe:
    """Use the data folder's `paraphrases/<corpus>.csv`, unless the run names a file of its own."""
    corpus = run.scenario.removeprefix("textoir-").split("-")[0]
    if (
        data_dir
        and "paraphrases" not in run.overrides
        and (path := data_dir / f"paraphrases/{corpus}.csv").exists()
    ):
        return recipe.with_settings({"paraphrases": str(path)})
    return recipe


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
