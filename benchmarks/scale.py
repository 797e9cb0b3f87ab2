"""`train`, `load`, `predict` and `evaluate` on synthetic bots of 150, 1,500 and 10,000 intents.

    python benchmarks/scale.py [--intents N ...] [TRAIN OPTIONS]

Tuning is cut to 20 steps, since their number is capped whatever the bot's size. The larger bots have fewer examples an
intent. Prints one JSON object a size. Needs a Unix, for peak memory.
"""

import argparse
import csv
import json
import random
import statistics
import tempfile
import time
from itertools import product
from pathlib import Path

from saved_model import COMMAND, cost

import inscope

EXAMPLES = {150: 100, 1500: 20, 10_000: 6}  # of each intent, by the number of intents
TESTS, ASKED_ALONE, STEPS = 3000, 300, 20
OPENINGS = ["please", "can you", "i want to", "how do i", "help me", "i need to", "is it possible to", "now"]
VERBS = """open close change find renew review share print check buy
    sell sign send upgrade download translate move extend insure copy"""
ADJECTIVES = """old new family business foreign student summer digital weekly joint
    medical travel premium temporary local annual shared personal legal winter"""
NOUNS = """account ticket policy card order report loan booking plan permit invoice contract passport
    profile lease receipt voucher licence statement membership certificate schedule warranty pension visa"""
WHENS = ["today", "tomorrow", "this week", "on monday", "right away", "at noon", "soon", ""]
ENDINGS = ["", "thanks", "for me", "online", "if possible"]


def write_bot(intents, train, test):
    """An intent is a topic, and each of its texts puts that in another frame."""
    rng, count = random.Random(0), EXAMPLES[intents]
    topics = [f"{v} my {a} {n}" for v, a, n in product(VERBS.split(), ADJECTIVES.split(), NOUNS.split())]
    frames = list(product(OPENINGS, WHENS, ENDINGS))
    trained, unseen = [], []
    for topic in rng.sample(topics, intents):
        chosen = rng.sample(frames, count + TESTS // intents + 1)
        rows = [(f"{opening} {topic} {when} {ending}", topic) for opening, when, ending in chosen]
        trained += rows[:count]
        unseen += rows[count:]
    for path, rows in ((train, trained), (test, rng.sample(unseen, TESTS))):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("text", "intent"), *rows])


def median_ms(model, texts):
    seconds = []
    for text in texts:
        started = time.perf_counter()
        model.predict(text)
        seconds.append(time.perf_counter() - started)
    return round(1000 * statistics.median(seconds), 2)


def measure(intents, folder, options):
    """`load` includes a first answer, so `input_ms` is what each further text adds to `predict --input`."""
    train, test, model = (folder / f"{intents}-{name}" for name in ("train.csv", "test.csv", "model"))
    write_bot(intents, train, test)
    commands = {
        "train": ["train", train, "-o", model, "--set", f"max_steps={STEPS}", *options],
        "load": ["predict", model, "open my old account"],
        "predict": ["predict", model, "--input", test, "-o", folder / f"{intents}.jsonl"],
        "evaluate": ["evaluate", model, test],
    }
    costs = {name: cost([*COMMAND, *arguments]) for name, arguments in commands.items()}
    return {
        "intents": intents,
        "examples": intents * EXAMPLES[intents],
        **costs,
        "input_ms": round(1000 * (costs["predict"]["seconds"] - costs["load"]["seconds"]) / TESTS, 2),
        "model_mb": round(sum(file.stat().st_size for file in model.iterdir()) / 1e6),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--intents", type=int, nargs="+", choices=EXAMPLES, default=list(EXAMPLES))
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        # No model is loaded here until the last command has run, since a child's peak memory starts at its parent's.
        for row in [measure(intents, Path(scratch), options) for intents in arguments.intents]:
            model, test = (Path(scratch, f"{row['intents']}-{name}") for name in ("model", "test.csv"))
            alone = median_ms(inscope.load(model), inscope.read(test).texts[:ASKED_ALONE])
            print(json.dumps(row | {"alone_ms": alone}), flush=True)


if __name__ == "__main__":
    main()
