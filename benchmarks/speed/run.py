"""inscope against SetFit and sentence-transformers, in turn, on the same texts. docs/results.md has the figures.

Prints one JSON object a line. Needs Linux, and an idle machine.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from inscope.data.writers import write
from inscope.research.bench import scenarios

INSCOPE = [sys.executable, "-m", "inscope"]
SYSTEMS = Path(__file__).with_name("systems.py").resolve()
TEXTS = 1000
ROUNDS = 3
PATIENCE = 8.5  # SetFit's training is stopped once it has taken this many times as long as inscope's


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario")
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--model", type=Path, help="a model of the scenario, to time no training")
    parser.add_argument("--setfit-python", help="a Python with setfit")
    parser.add_argument("--onnx-python", help="a Python with sentence-transformers[onnx]")
    options = parser.parse_args()
    splits = scenarios.load(options.scenario, options.data_dir, 0)
    texts = random.Random(0).sample(splits.test.texts, min(TEXTS, len(splits.test)))
    pythons = {"inscope": sys.executable, "setfit": options.setfit_python}
    pythons |= dict.fromkeys(("st-torch", "st-onnx", "st-onnx-int8"), options.onnx_python)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "train.json").write_text(json.dumps([row[:2] for row in splits.train]))
        (folder / "texts.json").write_text(json.dumps(texts))
        if options.model:
            shutil.copytree(options.model, folder / "model")
        else:
            write(splits.train, folder / "train.csv")
            race_training(folder, options.setfit_python)
        starts = [seconds([*INSCOPE, "predict", folder / "model", texts[0]]) for _ in range(5)]
        report(inscope_first_answer_seconds=statistics.median(starts))
        race_answers(folder, {system: python for system, python in pythons.items() if python})


def race_training(folder, setfit_python):
    ours = seconds([*INSCOPE, "train", folder / "train.csv", "-o", folder / "model"])
    report(inscope_train_seconds=ours)
    if setfit_python:
        try:
            theirs = seconds([setfit_python, SYSTEMS, "train-setfit", folder], PATIENCE * ours, folder)
            report(setfit_train_seconds=theirs, ratio=theirs / ours)
        except subprocess.TimeoutExpired:
            report(setfit_unfinished_after_seconds=PATIENCE * ours, ratio_above=PATIENCE)


def race_answers(folder, pythons):
    """Rounds in which each system has the machine to itself, so that its noise falls on all alike."""
    with ExitStack() as stack:
        workers, rounds = {}, {system: [] for system in pythons}
        for system, python in pythons.items():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            workers[system] = stack.enter_context(
                subprocess.Popen([python, SYSTEMS, system, folder], **pipes)
            )
            if not workers[system].stdout.readline():
                sys.exit(f"{system} did not start.")
        for _ in range(ROUNDS):
            for system, worker in workers.items():
                time.sleep(0.5)  # for the last one's threads to stop spinning
                print(file=worker.stdin, flush=True)
                rounds[system].append(json.loads(worker.stdout.readline()))
        peaks = {system: peak_megabytes(worker.pid) for system, worker in workers.items()}

    def median(system, figure):
        return statistics.median(figures[figure] for figures in rounds[system])

    for system in pythons:
        latency, throughput = median(system, "median_ms"), median(system, "texts_a_second")
        report(
            system=system,
            median_ms=latency,
            texts_a_second=throughput,
            peak_mb=peaks[system],
            latency_ratio=latency / median("inscope", "median_ms"),
            throughput_ratio=median("inscope", "texts_a_second") / throughput,
        )


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def seconds(command, timeout=None, folder=None):
    started = time.perf_counter()
    subprocess.run(command, stdout=sys.stderr, check=True, timeout=timeout, cwd=folder)
    return time.perf_counter() - started


def report(**figures):
    rounded = {
        name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()
    }
    print(json.dumps(rounded), flush=True)


if __name__ == "__main__":
    main()
