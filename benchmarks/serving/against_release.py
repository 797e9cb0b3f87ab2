"""This code against an earlier release, in turn: the time to a first answer, and the server's requests a second."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from load import SERVE, running, send

import inscope
from inscope.data import read_texts

STARTS, ROUNDS, CONNECTIONS, SECONDS = 11, 3, 32, 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path, help="the release's src folder")
parser.add_argument("released_model", type=Path, help="a model that it trained")
parser.add_argument("models", type=Path, nargs="+", help="this code's models of the same data")
parser.add_argument("--messages", type=Path, required=True, help="the texts to send")
parser.add_argument("--workers", type=int, default=1, help="of every server")
options = parser.parse_args()

texts = list(read_texts(options.messages))
sources = {options.released_model: options.source} | dict.fromkeys(
    options.models, Path(inscope.__file__).parents[1]
)
starts, rates = {model: [] for model in sources}, {model: [] for model in sources}
for text in texts[:STARTS]:
    for model, source in sources.items():
        started, variables = time.perf_counter(), os.environ | {"PYTHONPATH": str(source)}
        subprocess.check_output(
            [sys.executable, "-m", "inscope", "predict", model, "--", text], env=variables
        )
        starts[model].append(time.perf_counter() - started)
for _ in range(ROUNDS):
    for model, source in sources.items():
        with running([*SERVE, model], options.workers, PYTHONPATH=str(source)) as server:
            send(server, "/predict", texts, CONNECTIONS, SECONDS / 10)  # to warm up
            rates[model].append(send(server, "/predict", texts, CONNECTIONS, SECONDS))
for model in sources:
    first = round(statistics.median(starts[model]), 3)
    median = sorted(rates[model], key=lambda figures: figures["per_second"])[ROUNDS // 2]
    print(json.dumps({"model": str(model), "first_answer_seconds": first, **median}))
