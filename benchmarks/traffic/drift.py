"""How often `drift` alarms on logs of 500 test messages, with none to a fifth of them out of scope.

    python benchmarks/saved_model.py clinc150 --keep models    # and banking77-50
    python benchmarks/traffic/drift.py models [--scenarios clinc150 banking77-50] [--logs 200] [--data-dir DIR]

The reference is the model's own calibration rows, the validation rows, or a baseline of 500 other test messages.
Prints one JSON object for each scenario, reference and share.
"""

import argparse
import json
import random
import warnings
from collections import Counter
from itertools import product
from pathlib import Path

from learning import encode_each_text_once

import inscope
from inscope.research.bench import scenarios

LOG_SIZE = 500
REFERENCES = ("calibration", "validation", "baseline")
SHARES = (0, 0.1, 0.2)


def alarms(drift: inscope.Drift) -> dict[str, bool]:
    mix = any(shift.alarm for shift in (drift.intents or {}).values())
    return {"any": drift.drifted, "scores": drift.scores.alarm, "rejected": drift.rejected.alarm, "mix": mix}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--scenarios", nargs="+", default=["clinc150", "banking77-50"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--logs", type=int, default=200)
    parser.add_argument("--data-dir", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", inscope.InscopeWarning)
    cache, rng = encode_each_text_once(), random.Random(arguments.seed)
    for scenario in arguments.scenarios:
        cache.clear()
        folder = arguments.models / f"{scenario}.{arguments.seed}"
        splits = scenarios.load(scenario, arguments.data_dir)
        test, as_trained = splits.test, inscope.load(folder)
        recalibrated = inscope.load(folder).calibrate(splits.valid)
        inside, outside = ([row.text for row in test if row.out_of_scope == kind] for kind in (False, True))
        for reference, share in product(REFERENCES, SHARES):
            model = recalibrated if reference == "validation" else as_trained
            counts: Counter[str] = Counter()
            for _ in range(arguments.logs):
                genuine, strays = (
                    rng.sample(inside, 2 * LOG_SIZE),
                    rng.sample(outside, round(share * LOG_SIZE)),
                )
                baseline = genuine[LOG_SIZE:] if reference == "baseline" else None
                drift = inscope.drift(model, genuine[: LOG_SIZE - len(strays)] + strays, baseline=baseline)
                counts.update(alarms(drift) | {"mix_tested": drift.intents is not None})
            rates = {name: count / arguments.logs for name, count in counts.items()}
            print(
                json.dumps({"scenario": scenario, "reference": reference, "share": share, **rates}),
                flush=True,
            )


if __name__ == "__main__":
    main()
