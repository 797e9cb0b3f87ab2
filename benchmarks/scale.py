"""`train`, `load`, `predict` and `evaluate` on synthetic bots of CLINC150's size and ten times that.

python benchmarks/scale.py [INTENTS ...]

Prints one JSON object a size, and then latencies, taken in turn. Needs a Unix, for peak memory.
"""

import csv
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from saved_model import COMMAND, cost

import inscope

EXAMPLES, TESTS, STEPS = 100, 3, 20  # the first two are for each intent
OPENINGS = ["please", "can you", "i want to", "how do i", "help me", "i need to", "is it possible to", "now"]
VERBS = ["open", "close", "change", "find", "renew", "cancel", "share", "print", "check", "buy"]
ADJECTIVES = [
    "old",
    "new",
    "family",
    "business",
    "foreign",
    "student",
    "summer",
    "digital",
    "weekly",
    "joint",
]
NOUNS = ["account", "ticket", "policy", "card", "order", "report", "loan", "booking", "plan", "permit"]
NOUNS += ["invoice", "contract", "passport", "profile", "lease"]
WHENS = ["today", "tomorrow", "this week", "on monday", "right away", "at noon", "soon", ""]
ENDINGS = ["", "thanks", "for me", "online", "if possible"]


def write_bot(intents, train, test):
    rng = random.Random(0)
    topics = [f"{verb} my {adjective} {noun}" for noun in NOUNS for adjective in ADJECTIVES for verb in VERBS]
    frames = [(opening, f"{when} {ending}") for opening in OPENINGS for when in WHENS for ending in ENDINGS]
    rows = [
        [(f"{opening} {topic} {ending}", topic) for opening, ending in rng.sample(frames, EXAMPLES + TESTS)]
        for topic in rng.sample(topics, intents)
    ]
    for path, part in ((train, slice(EXAMPLES)), (test, slice(EXAMPLES, None))):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("text", "intent"), *(row for own in rows for row in own[part])])


def measure(intents, folder):
    train, test, model = (folder / f"{intents}-{name}" for name in ("train.csv", "test.csv", "model"))
    write_bot(intents, train, test)
    commands = {
        "train": ["train", train, "-o", model, "--set", f"max_steps={STEPS}"],
        "load": ["predict", model, "open my old account"],
        "predict": ["predict", model, "--input", test, "-o", folder / f"{intents}.jsonl"],
        "evaluate": ["evaluate", model, test],
    }
    figures = {name: cost([*COMMAND, *arguments]) for name, arguments in commands.items()}
    megabytes = round(sum(file.stat().st_size for file in model.iterdir()) / 1e6)
    print(json.dumps({"intents": intents, **figures, "model_mb": megabytes}), flush=True)
    return inscope.load(model), inscope.read(test).texts


def main():
    sizes = [int(size) for size in sys.argv[1:]] or [150, 1500]
    with tempfile.TemporaryDirectory() as scratch:
        bots = {intents: measure(intents, Path(scratch)) for intents in sizes}
    seconds = {intents: [] for intents in sizes}
    for start in range(0, 300, 100):
        for intents, (model, texts) in bots.items():
            for text in texts[start : start + 100]:
                started = time.perf_counter()
                model.predict(text)
                seconds[intents].append(time.perf_counter() - started)
    print(
        json.dumps({"median_ms": {size: round(1000 * statistics.median(seconds[size]), 2) for size in sizes}})
    )


if __name__ == "__main__":
    main()
