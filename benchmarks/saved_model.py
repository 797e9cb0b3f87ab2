"""Measure any recipe on a scenario as a user would: `inscope train`, then `inscope evaluate` on the saved model.

    python benchmarks/saved_model.py hint3-curekart --seeds 0 1 2 [--half H] [--data-dir DIR] [TRAIN OPTIONS]

Prints one JSON object a seed. Needs a Unix, for the training process's peak memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from inscope.data import Dataset
from inscope.data.writers import write
from inscope.research.bench import scenarios

COMMAND = [sys.executable, "-m", "inscope"]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("scenario")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--half", choices=HALVES, help="test on this half of the test rows")
    parser.add_argument("--data-dir", type=Path)
    arguments, options = parser.parse_known_args()
    for seed in arguments.seeds:
        splits = scenarios.load(arguments.scenario, arguments.data_dir, seed)
        with tempfile.TemporaryDirectory() as scratch:
            data, test, model = (Path(scratch, name) for name in ("train.csv", "test.csv", "model"))
            write(splits.train, data)
            write(half_of(splits.test, arguments.half), test)
            training = cost([*COMMAND, "train", data, "-o", model, "--seed", seed, *options])
            figures = json.loads(subprocess.check_output([*COMMAND, "evaluate", model, test, "--json"]))
            print(json.dumps({"seed": seed, **figures, "train": training}), flush=True)


if __name__ == "__main__":
    main()
