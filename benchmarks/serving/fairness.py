"""A single message's latency on an idle server, beside four bulk clients, and after they hang up.

It exits with 1 if a request fails, or if the bulk clients make the median over 10 times the idle one.
"""

import argparse
import json
import random
import re
import time
from pathlib import Path

from load import SERVE, bulk_clients, running, send

import inscope

BULK_CLIENTS, BULK_TEXTS, BULK_CHARACTERS = 4, 1000, 600
LIBRARY_TEXTS = 100  # enough to time `predict_many`, the baseline for bulk throughput
PAUSE_SECONDS = 0.05  # between single messages, so that they are not a heavy load themselves
MAX_SLOWDOWN = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model saved with its texts, which serve as the messages")
    parser.add_argument("--seconds", type=float, default=15, help="beside the bulk clients")
    options = parser.parse_args()
    model, rng = inscope.load(options.model), random.Random(0)
    if not model.texts:
        parser.error(f"{options.model} was saved with --no-texts. Give a model that has them.")
    messages = rng.sample(model.texts, len(model.texts))
    long_texts = [
        " ".join(rng.choices(messages, k=BULK_CHARACTERS))[:BULK_CHARACTERS] for _ in range(BULK_TEXTS)
    ]

    start = time.perf_counter()
    model.predict_many(long_texts[:LIBRARY_TEXTS])
    report("predict_many, no server", bulk_per_second=round(LIBRARY_TEXTS / (time.perf_counter() - start), 1))

    with running([*SERVE, options.model]) as server:
        measure(server, messages, 1)  # to warm up
        idle = report("idle", **measure(server, messages, options.seconds / 3))
        with bulk_clients(server, long_texts, BULK_CLIENTS) as statuses:
            time.sleep(1)  # for their lists to arrive
            busy = report("beside bulk clients", **measure(server, messages, options.seconds))
        after = report("after they hang up", **measure(server, messages, options.seconds / 3))

    slowdown = round(busy["p50_ms"] / idle["p50_ms"], 1)
    errors = idle["errors"] + busy["errors"] + after["errors"] + statuses.total() - statuses[200]
    report("summary", median_slowdown=slowdown, errors=errors)
    raise SystemExit(int(errors > 0 or slowdown > MAX_SLOWDOWN))


def measure(server, messages, seconds):
    """The latency of single messages, and the rate at which bulk texts were classified meanwhile."""
    start, before = time.perf_counter(), classified(server)
    singles = send(server, "/predict", messages, 1, seconds, pause=PAUSE_SECONDS)
    bulk_rate = (classified(server) - before - singles["requests"]) / (time.perf_counter() - start)
    figures = {name: singles[name] for name in ("requests", "errors", "p50_ms", "p99_ms")}
    return figures | {"bulk_per_second": round(bulk_rate, 1)}


def classified(server):
    return sum(map(float, re.findall(r"inscope_decisions_total\{.*\} (\S+)", server.get("/metrics"))))


def report(phase, **figures):
    print(json.dumps({"phase": phase, **figures}), flush=True)
    return figures


if __name__ == "__main__":
    main()
