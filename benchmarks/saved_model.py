"""Measure a scenario as a user would: `inscope train`, then `inscope evaluate` on the saved model.

    python benchmarks/saved_model.py hint3-curekart --seeds 0 1 2 [--half H] [--data-dir DIR] [TRAIN OPTIONS]

Prints one JSON object a seed. Needs a Unix, for the training process's peak memory.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import inscope
from inscope.data import Dataset
from inscope.data.writers import write
from inscope.research.bench import scenarios

COMMAND = [sys.executable, "-m", "inscope"]
ASKED_ALONE = 300
HALVES = ("development", "reporting")


def half_of(test: Dataset, half: str | None) -> Dataset:
    """Settings are chosen on one half of HINT3's test messages, and figures are published on the other."""
    if half is None:
        return test
    rows = (row for row in test if HALVES[zlib.crc32(row.text.strip().lower().encode()) % 2] == half)
    return Dataset(tuple(rows))


def cost(command: list[object]) -> dict[str, float]:
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": round(time.perf_counter() - started, 1), "mb": round(peak_bytes / 1e6)}


def json_lines(*arguments: object) -> list[dict]:
    output = subprocess.check_output([*COMMAND, *map(str, arguments), "--json"])
    return [json.loads(line) for line in output.splitlines()]


def alone_against_batched(folder: Path, test: Path) -> dict[str, float]:
    model = inscope.load(folder)
    texts = inscope.read(test).texts
    batched = model.predict_many(texts[:: max(1, len(texts) // ASKED_ALONE)])
    seconds, drifts, changed = [], [], 0
    for together in batched:
        started = time.perf_counter()
        alone = model.predict(together.text)
        seconds.append(time.perf_counter() - started)
        drifts.append(abs(alone.score - together.score))
        changed += alone.intent != together.intent
    median = round(1000 * statistics.median(seconds), 2)
    return {
        "median_ms_alone": median,
        "largest_batch_drift": max(drifts),
        "intents_changed_by_batch": changed,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("scenario")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--half", choices=HALVES, help="test on this half of the test rows")
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder to keep the models in")
    arguments, options = parser.parse_known_args()
    for seed in arguments.seeds:
        splits = scenarios.load(arguments.scenario, arguments.data_dir, seed)
        with tempfile.TemporaryDirectory() as scratch:
            data, test, model = (Path(scratch, name) for name in ("train.csv", "test.csv", "model"))
            model = arguments.keep / f"{arguments.scenario}.{seed}" if arguments.keep else model
            write(splits.train, data)
            write(half_of(splits.test, arguments.half), test)
            training = cost([*COMMAND, "train", data, "-o", model, "--seed", seed, *options])
            [figures] = json_lines("evaluate", model, test)
            size = round(sum(file.stat().st_size for file in model.iterdir()) / 1e6, 1)
            row = {
                "scenario": arguments.scenario,
                "seed": seed,
                "half": arguments.half,
                "options": options,
                **figures,
                "train": training,
                "model_mb": size,
            }
            print(json.dumps(row | alone_against_batched(model, test)), flush=True)


if __name__ == "__main__":
    main()
