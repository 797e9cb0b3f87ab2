"""What sharing vectors costs: saved default models, with their banks fitted again at several sizes.

    python benchmarks/bank_size.py SCENARIO MODEL... [--vectors 15000 3000 750] [--data-dir DIR]

The models are those of `saved_model.py --keep`. Each size is calibrated as `inscope train` would calibrate it.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import inscope
from inscope.evaluation.metrics import OUTSIDE
from inscope.research.bench import scenarios
from inscope.research.bench.measuring import Scored
from inscope.research.recipes import Recipe
from inscope.training import pipeline as building

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenario")
parser.add_argument("models", type=Path, nargs="+")
parser.add_argument("--vectors", type=int, nargs="+", default=[15000, 3000, 750])
parser.add_argument("--data-dir", type=Path)
options = parser.parse_args()
splits = scenarios.load(options.scenario, options.data_dir)
for folder in options.models:
    parts = inscope.load(folder)._parts
    recipe, budget = Recipe(**parts.origin.settings), parts.calibration.false_reject
    rows = building.split(recipe, splits.train, None, budget, parts.origin.seed)
    known = parts.encoder.encode([row.text for row in (*rows.kept, *rows.unseen)])
    test = parts.encoder.encode(splits.test.texts)
    intents = parts.index.intents
    truth = np.array([OUTSIDE if row.out_of_scope else intents.index(row.intent) for row in splits.test])
    for vectors in options.vectors:
        index, calibration = building.fit(recipe.scorer, rows, known, budget, vectors)
        scores = index.score(test)
        figures = Scored(
            truth, scores.intents.argmax(axis=1), scores.in_scope, calibration.threshold
        ).metrics()
        print(json.dumps({"model": folder.name, "vectors": vectors, **figures}), flush=True)
