"""inscope's recipes against their peers, in turn, on the same texts. docs/results.md has the figures.

Prints one JSON object a line. Needs Linux, and an idle machine.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from inscope.data.writers import write
from inscope.evaluation.metrics import detection
from inscope.research.bench import scenarios

sys.path.insert(0, str(Path(__file__).parents[1]))
from saved_model import HALVES, half_of

INSCOPE = [sys.executable, "-m", "inscope"]
SYSTEMS = Path(__file__).with_name("systems.py").resolve()
PEERS = ("setfit", "model2vec", "semantic-router")
ONNX_PEERS = ("st-onnx", "st-onnx-int8")
ABOVE = ("default", "accurate")  # in the plot, where their labels would otherwise meet
TEXTS = 1000
ROUNDS, ASKED_ALONE, ROUNDS_PER_BATCH = 20, 50, 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario")
    parser.add_argument("models", nargs="+", metavar="NAME=FOLDER", help="models of the scenario")
    parser.add_argument("--python", required=True, help="a Python with setfit, and the other peers")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--onnx-python", help="a Python with sentence-transformers[onnx]")
    parser.add_argument(
        "--tuned-setfit", type=Path, help="a folder. If it is missing, both trainings are timed."
    )
    parser.add_argument("--half", choices=HALVES, help="measure quality on this half of the test rows")
    parser.add_argument("--plot", type=Path, help="a file for AUROC against latency")
    parser.add_argument("--data-dir", type=Path)
    options = parser.parse_args()
    splits = scenarios.load(options.scenario, options.data_dir, 0)
    texts = random.Random(0).sample(splits.test.texts, min(TEXTS, len(splits.test)))

    with tempfile.TemporaryDirectory() as scratch:
        rows = Path(scratch, "train.json")
        rows.write_text(json.dumps([row[:2] for row in splits.train]))
        if options.tuned_setfit and not options.tuned_setfit.exists():
            write(splits.train, table := Path(scratch, "train.csv"))
            ours = seconds([*INSCOPE, "train", table, "-o", Path(scratch, "model")])
            theirs = seconds([options.python, SYSTEMS, "train-setfit", rows, options.tuned_setfit])
            report(train_seconds=ours, setfit_train_seconds=theirs, ratio=theirs / ours)

        models = dict(model.split("=", 1) for model in options.models)
        commands = {name: [sys.executable, SYSTEMS, "inscope", rows, path] for name, path in models.items()}
        commands |= {peer: [options.python, SYSTEMS, peer, rows] for peer in ("setfit", *options.peers)}
        commands["setfit"] += filter(None, [options.tuned_setfit])
        if options.onnx_python:
            commands |= {peer: [options.onnx_python, SYSTEMS, peer, rows] for peer in ONNX_PEERS}
        figures = race(commands, texts, half_of(splits.test, options.half), splits.train.intents)
    if not options.tuned_setfit:  # with only its head fitted, it is not SetFit that would be measured
        figures["setfit"] |= {"accuracy": None, "auroc": None}
    for system, own in figures.items():
        report(system=system, **own)
    if options.plot:
        plot(figures, models, options.plot)


def race(commands, texts, test, intents):
    """Many short rounds in which each system has the machine to itself, so that its drift falls on all alike."""
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = {
            name: stack.enter_context(subprocess.Popen(each, **pipes)) for name, each in commands.items()
        }

        def ask(system, task, texts):
            print(json.dumps([task, texts]), file=workers[system].stdin, flush=True)
            return json.loads(workers[system].stdout.readline() or sys.exit(f"{system} has stopped."))

        figures = {system: quality(ask(system, "answer", test.texts), test, intents) for system in workers}
        alone, batched = {system: [] for system in workers}, {system: [] for system in workers}
        for number in range(ROUNDS):
            start = number * ASKED_ALONE % (len(texts) - ASKED_ALONE + 1)
            for system in workers:
                time.sleep(0.2)  # for the last one's threads to stop spinning
                alone[system] += ask(system, "alone", texts[start : start + ASKED_ALONE])
                if number % ROUNDS_PER_BATCH == 0:
                    batched[system].append(ask(system, "batch", texts))
        for system, worker in workers.items():
            one, batch = statistics.median(alone[system]), statistics.median(batched[system])
            figures[system] |= {
                "median_ms": 1000 * one,
                "mean_ms": 1000 * statistics.mean(alone[system]),
                "texts_a_second": len(texts) / batch,
                "times_setfit_alone": statistics.median(alone["setfit"]) / one,
                "times_setfit_batch": statistics.median(batched["setfit"]) / batch,
                "peak_mb": peak_megabytes(worker.pid),
            }
    return figures


def quality(answers, test, intents):
    inside = np.array([not row.out_of_scope and row.intent in intents for row in test])
    right = np.array([intent == row.intent for (intent, _), row in zip(answers, test, strict=True)])
    scores = np.array([score for _, score in answers])
    return {
        "accuracy": 100 * right[inside].mean(),
        "auroc": 100 * detection(scores[inside], scores[~inside]).auroc,
    }


def plot(figures, ours, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for system, own in figures.items():
        if own["auroc"]:
            point = own["median_ms"], own["auroc"]
            axes.scatter(*point, color="tab:blue" if system in ours else "tab:gray")
            axes.annotate(
                system,
                point,
                xytext=(0, 6 if system in ABOVE else -13),
                textcoords="offset points",
                ha="center",
                fontsize=9,
            )
    axes.set(
        xscale="log", xlabel="One message, median ms", ylabel="AUROC, %", title="inscope (blue) and its peers"
    )
    axes.margins(0.12)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25, which="both")
    figure.savefig(path, dpi=110)


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def seconds(command):
    started = time.perf_counter()
    subprocess.run(command, stdout=sys.stderr, check=True)
    return time.perf_counter() - started


def report(**figures):
    rounded = {
        name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()
    }
    print(json.dumps(rounded), flush=True)


if __name__ == "__main__":
    main()
