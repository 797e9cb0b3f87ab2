"""`inscope serve` against SetFit behind FastAPI, then a long run with reloads. docs/results.md has the results."""

import argparse
import csv
import itertools
import json
import random
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from load import SERVE, running, send

import inscope
from inscope.data import read_texts
from inscope.model.encoder import usable_cores

CONNECTIONS = 32
SECONDS_BETWEEN_SAVES = 10
MAX_SOAK_SECONDS = 600


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a saved model, which is left unchanged")
    parser.add_argument("data", type=Path, help="its training data, for SetFit")
    parser.add_argument("messages", type=Path, help="the texts to send")
    parser.add_argument("--setfit-python", help="a Python with setfit, fastapi and uvicorn")
    parser.add_argument("--seconds", type=float, default=15, help="of each comparison at 32 connections")
    parser.add_argument("--requests", type=int, default=100_000, help="of the long run; 0 for none")
    options = parser.parse_args()
    texts = list(read_texts(options.messages))
    random.Random(0).shuffle(texts)

    with tempfile.TemporaryDirectory() as work:
        for workers in sorted({1, usable_cores()}):
            with running([*SERVE, options.model], workers) as server:
                measure(f"inscope, workers={workers}", server, "/predict", texts, options.seconds)
            if options.setfit_python:
                measure_setfit(options, workers, texts, Path(work, "training.csv"))
        if options.requests:
            soak(inscope.load(options.model), Path(work, "model"), texts, options.requests)


def measure(name, server, route, texts, seconds):
    send(server, route, texts, CONNECTIONS, seconds / 10)  # to warm up
    for connections, length in ((1, seconds / 3), (CONNECTIONS, seconds)):
        figures = send(server, route, texts, connections, length)
        print(json.dumps({"server": name, **figures, "megabytes": server.megabytes()}), flush=True)


def measure_setfit(options, workers, texts, table):
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "intent"), *(row[:2] for row in inscope.read(options.data))])
    command = [options.setfit_python, "-m", "uvicorn", "setfit_peer:app", "--app-dir", Path(__file__).parent]
    command += ["--no-access-log", "--timeout-worker-healthcheck", 60]
    threads = str(usable_cores() // workers)
    with running(command, workers, TRAINING_CSV=str(table), OMP_NUM_THREADS=threads) as server:
        for route in ("/in-threads", "/on-the-loop"):
            measure(f"SetFit {route[1:]}, workers={workers}", server, route, texts, options.seconds)


def soak(model, folder, texts, requests):
    """Save a new model into the served folder every few seconds, reading the server's memory before each."""
    model.save(folder)
    budgets, megabytes = itertools.cycle((0.2, 0.1)), []
    with running([*SERVE, folder]) as server, ThreadPoolExecutor(1) as pool:
        load = pool.submit(send, server, "/predict", texts, CONNECTIONS, MAX_SOAK_SECONDS, requests)
        while not wait([load], SECONDS_BETWEEN_SAVES).done:
            megabytes.append(server.megabytes())
            model.calibrate(false_reject=next(budgets)).save(folder)
        time.sleep(3)  # for the last save to be picked up
        counts = re.findall(r'inscope_reloads_total\{outcome="(\w+)"\} (\d+)', server.get("/metrics"))
    reloads = {"saves": len(megabytes), **{outcome: int(count) for outcome, count in counts}}
    print(json.dumps({"server": "inscope, reloading", **load.result(), **reloads, "megabytes": megabytes}))


if __name__ == "__main__":
    main()
