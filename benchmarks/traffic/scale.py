"""The time and peak memory of `review` on a long log, and of `learn` on its queue.

    python benchmarks/traffic/scale.py MODEL [--lines 100000 1000000] [--data-dir DIR]

The log is CLINC150's messages, each with a number after it, so that nearly all differ. Needs a Unix.
"""

import argparse
import csv
import json
import random
import sys
import tempfile
from pathlib import Path

from inscope.research.bench import scenarios

sys.path.append(str(Path(__file__).parents[1]))
from saved_model import COMMAND, cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--lines", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--data-dir", type=Path)
    arguments = parser.parse_args()
    texts, rng = scenarios.load("clinc150", arguments.data_dir).train.texts, random.Random(0)
    for lines in arguments.lines:
        with tempfile.TemporaryDirectory() as scratch:
            log, queue, new = (Path(scratch, name) for name in ("log.txt", "queue.csv", "new"))
            with log.open("w", encoding="utf-8") as file:
                file.writelines(f"{rng.choice(texts)} {rng.randrange(10_000)}\n" for _ in range(lines))
            review = cost([*COMMAND, "review", arguments.model, log, "--next", 100, "-o", queue])
            with queue.open(encoding="utf-8-sig", newline="") as file:
                rows = [(row["text"], row["suggested"]) for row in csv.DictReader(file)]
            with queue.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "intent"), *rows])
            learn = cost([*COMMAND, "learn", arguments.model, queue, "-o", new])
        print(json.dumps({"lines": lines, "review": review, "learn": learn}), flush=True)


if __name__ == "__main__":
    main()
