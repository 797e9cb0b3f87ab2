"""The time that training takes, and inscope's recipes against their peers, in turn, on the same texts."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from bots import HERE, PEERS, Model, Run, train_by_command

from inscope.research.bench import scenarios

TEXTS, ROUNDS, ASKED_ALONE, ROUNDS_PER_BATCH = 1000, 15, 40, 3
WITHOUT_BATCHES = ("semantic-router",)


def training(run: Run, bot: str, recipe: str) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        return train_by_command(run, Model(bot, recipe), Path(scratch, "model"))


def messages(run: Run, bot: str) -> list[str]:
    texts = scenarios.load(bot, run.data_dir).test.texts
    return random.Random(0).sample(texts, min(TEXTS, len(texts)))


def race(run: Run, bot: str, *, models: list[Model]) -> dict:
    """Many short rounds in which each system has the machine to itself, so that its drift falls on all alike."""
    texts, alone, batched = messages(run, bot), defaultdict(list), defaultdict(list)
    with ExitStack() as stack:
        workers = {}
        for model in models:
            if model.recipe in PEERS:
                command = run.peer_command("clock", model.recipe, run.folder(model))
            else:
                command = [sys.executable, HERE / "peers/systems.py", "clock", "inscope", run.folder(model)]
            worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            workers[model.recipe] = stack.enter_context(worker)

        def seconds(system: str, batches: list[list[str]]) -> list[float]:
            print(json.dumps(batches), file=workers[system].stdin, flush=True)
            return json.loads(workers[system].stdout.readline() or sys.exit(f"{system} has stopped."))

        for system in workers:  # all have loaded before any is timed
            seconds(system, [texts[-1:], texts[-ASKED_ALONE:]])
        for number in range(ROUNDS):
            for system in workers:
                time.sleep(0.2)  # for the last one's threads to stop spinning
                alone[system] += seconds(system, [[text] for text in texts[number::ROUNDS][:ASKED_ALONE]])
                if number % ROUNDS_PER_BATCH == 1 and system not in WITHOUT_BATCHES:
                    batched[system] += seconds(system, [texts])
    found = {f"{system} ms": 1000 * statistics.median(own) for system, own in alone.items()}
    found |= {f"{system} mean_ms": 1000 * statistics.mean(own) for system, own in alone.items()}
    return found | {
        f"{system} per_second": len(texts) / statistics.median(own) for system, own in batched.items()
    }


def scale(run: Run) -> dict:
    """It takes too long to have the machine to itself, so it runs on one core beside other steps."""
    lines = subprocess.check_output([sys.executable, HERE / "scale.py"], text=True).splitlines()
    return {"sizes": list(map(json.loads, lines))}
