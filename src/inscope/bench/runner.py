"""Train once, score with every scorer that applies, and keep the result."""

import hashlib
import warnings
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from inscope import building
from inscope.bench.corpora import Splits
from inscope.bench.hardware import describe_hardware
from inscope.bench.measuring import Scored
from inscope.bench.results import Result, Run
from inscope.data.splits import canonical
from inscope.errors import InscopeWarning
from inscope.features import Features
from inscope.metrics import OUTSIDE, detection
from inscope.processes import is_main_process
from inscope.progress import Progress
from inscope.recipes import PAPER_RECIPES, Recipe, resolve
from inscope.runtime.index import Index
from inscope.scorers import SCORERS
from inscope.scorers.cosine import keep_layers, nearest_in_each_layer

FALSE_REJECT = 0.05
LAYER_BLOCK = 256


def perform(run: Run, splits: Splits, data_dir: Path | None, out: Path, progress: Progress) -> Result:
    """The run's result: the one in `out` if it is of these settings and data, and otherwise a new one."""
    recipe = _with_paraphrases(resolve(run.recipe, run.paper, run.overrides), run, data_dir)
    settings = recipe.model_dump(mode="json") | {
        "paraphrases": recipe.paraphrases and Path(recipe.paraphrases).name
    }
    checksum = _digest([row[:3] for part in (splits.train, splits.valid, splits.test) for row in part])
    path = run.path(out)
    if path.exists():
        earlier = Result.read(path)
        if earlier.data_checksum == checksum and earlier.settings.items() <= settings.items():
            return earlier

    out.mkdir(parents=True, exist_ok=True)
    checkpoint = path.with_suffix(f".{_digest([settings, checksum])}.checkpoint")
    with warnings.catch_warnings(record=True, action="always", category=InscopeWarning) as caught:
        scored, by_layer = _train_and_score(run, recipe, splits, checkpoint, progress)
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
    )
    if is_main_process():
        own.write_worst(splits.test, list(splits.train.intents), path.with_suffix(".errors.csv"))
        result.write(path)
        checkpoint.unlink(missing_ok=True)
    return result


def _train_and_score(
    run: Run, recipe: Recipe, splits: Splits, checkpoint: Path, progress: Progress
) -> tuple[dict[str, Scored], list[float | None]]:
    valid = [example for example in splits.valid if not example.out_of_scope]
    if run.recipe in PAPER_RECIPES:  # as their papers train them
        rows = building.Rows(canonical(splits.train), valid, "valid")
    else:  # as `inscope train` does
        rows = building.split(recipe, splits.train, None, FALSE_REJECT, run.seed)
    network = building.tuned(recipe, rows.kept, run.seed, progress, valid, checkpoint)
    encoder = building.shipped(
        recipe, network, [field.name for field in fields(Features)], splits.train.texts
    )

    texts = [example.text for example in (*rows.kept, *rows.unseen, *splits.test)]
    features = encoder.encode(texts, progress)
    SCORERS[recipe.scorer].check(recipe.scorer, features.arrays())
    if network is not None and features.logits is not None and recipe.mc_passes:
        from inscope.training.sampling import sample_logits

        sampled = sample_logits(network, recipe, texts[len(rows.kept) :], run.seed, progress)
        # No scorer learns from these, so the training rows are spared the passes.
        features = replace(features, sampled_logits=np.pad(sampled, [(len(rows.kept), 0), (0, 0), (0, 0)]))

    known, test = features[: -len(splits.test)], features[-len(splits.test) :]
    numbers = {intent: number for number, intent in enumerate(splits.train.intents)}
    truth = np.array([OUTSIDE if row.out_of_scope else numbers[row.intent] for row in splits.test])
    names = [name for name, scorer in SCORERS.items() if scorer.reads in features.arrays()]
    scored = {}
    for name in names:
        index, threshold = _fit(name, rows, known)
        scores = index.score(test)
        scored[name] = Scored(truth, scores.intents.argmax(axis=1), scores.in_scope, threshold)
        progress("Scoring", len(scored), len(names))
    return scored, _auroc_by_layer(known[: len(rows.kept)], test, truth != OUTSIDE)


def _fit(scorer: str, rows: building.Rows, features: Features) -> tuple[Index, float | None]:
    """The threshold is None where a scenario has no validation rows to take it from."""
    own_threshold = SCORERS[scorer].own_threshold
    if own_threshold is not None or not rows.unseen:
        return Index.fit(rows.kept, features[: len(rows.kept)], scorer), own_threshold
    index, calibration = building.fit(scorer, rows, features, FALSE_REJECT)
    return index, calibration.threshold


def _auroc_by_layer(bank: Features, test: Features, inside: np.ndarray) -> list[float | None]:
    if bank.layers is None or test.layers is None:
        return []
    fitted = keep_layers(bank.layers, np.arange(len(bank)))
    blocks = np.array_split(test.layers, len(test) // LAYER_BLOCK + 1)
    layers = np.concatenate([nearest_in_each_layer(block, fitted) for block in blocks], axis=1)
    return [detection(scores[inside], scores[~inside]).auroc for scores in layers]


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
