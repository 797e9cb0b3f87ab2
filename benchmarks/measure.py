"""Measure everything in docs/results.md, and print its tables.

    python benchmarks/measure.py WORK [--data-dir DATA] [--peers PYTHON] [--onnx-peers PYTHON] [--write]

Each step of steps.py writes its figures to WORK/figures and its output to WORK/logs. A finished step is not run
again, so the same command resumes. Untimed steps run side by side, on a core each. Timed ones then run alone, and
need an idle machine. Needs Linux, and the `dev` and `bench` extras.
"""

import argparse
import json
import os
import platform
import re
import signal
import subprocess
import sys
import time
import warnings
from fnmatch import fnmatch
from importlib.metadata import version
from math import inf
from pathlib import Path
from typing import NamedTuple

import report
from bots import HERE, Run
from steps import STEPS, Step

import inscope
from inscope._utils import replacing

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
ONE_THREAD["TOKENIZERS_PARALLELISM"] = "false"


class Started(NamedTuple):
    step: Step
    cores: set[int]
    process: subprocess.Popen
    at: float


def figures_file(run: Run, step: Step) -> Path:
    return run.work / "figures" / f"{step.name}.json"


def log_file(run: Run, step: Step) -> Path:
    return run.work / "logs" / f"{step.name}.log"


def say(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def origin() -> dict[str, str]:
    cpu = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.+)", cpu)
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=HERE, text=True).strip()
    return {
        "commit": commit,
        "cpu": (name[1] if name else platform.machine()) + " with AVX-512 VNNI" * ("avx512_vnni" in cpu),
        "cores": str(os.cpu_count()),
        "python": platform.python_version(),
    } | {package: version(package) for package in ("torch", "onnxruntime")}


def do(run: Run, step: Step) -> None:
    warnings.simplefilter("ignore", inscope.InscopeWarning)
    record = {"origin": origin(), "figures": step(run)}
    with replacing(figures_file(run, step)) as partial:
        partial.write_text(json.dumps(record, indent=1))


def start(run: Run, step: Step, cores: set[int]) -> Started:
    """A timed step gets the threads that a user's program would, whatever this shell has set."""
    environment = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    with log_file(run, step).open("w") as log:
        process = subprocess.Popen(
            [sys.executable, *sys.argv, "--step", step.name],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment if step.timed else environment | ONE_THREAD,
            process_group=0,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
    return Started(step, cores, process, time.monotonic())


def matches(step: Step, patterns: list[str]) -> bool:
    return ("timed" if step.timed else "untimed") in patterns or any(
        fnmatch(step.name, each) for each in patterns
    )


def chosen(run: Run, only: list[str], skip: list[str]) -> list[Step]:
    """The steps that are asked for and can run, with the trainings that they need, less those that are finished."""
    names = set()
    for step in STEPS.values():
        if figures_file(run, step).exists() or matches(step, skip) or not matches(step, only):
            continue
        if lacking := step.lacks(run):
            say(f"skipped {step.name}: it needs {lacking}")
        else:
            names |= {each.name for each in (step, *step.needs) if not figures_file(run, each).exists()}
    return [step for name, step in STEPS.items() if name in names]


def work_through(run: Run, waiting: list[Step], minutes: float) -> list[str]:
    """Run the steps in their order, as cores and models become free. Returns the names of those not finished."""
    deadline, cores = time.monotonic() + 60 * minutes, os.sched_getaffinity(0)
    steps, running = list(waiting), []
    try:
        while time.monotonic() < deadline:
            for each in [each for each in running if each.process.poll() is not None]:
                running.remove(each)
                outcome = (
                    f"FAILED, see {log_file(run, each.step)}:" if each.process.returncode else "finished"
                )
                say(
                    f"{outcome} {each.step.name} in {time.monotonic() - each.at:.0f} s, {len(waiting)} waiting"
                )
            free = cores.difference(*(each.cores for each in running))
            ready = (step for step in waiting if all(figures_file(run, need).exists() for need in step.needs))
            step = next(ready, None)
            if step and (free == cores if step.timed else free):
                waiting.remove(step)
                running.append(start(run, step, cores if step.timed else {min(free)}))
            elif running:
                time.sleep(0.5)
            else:
                break
    finally:
        for each in running:
            os.killpg(each.process.pid, signal.SIGKILL)
            each.process.wait()
    return [step.name for step in steps if not figures_file(run, step).exists()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "--data-dir", type=Path, help="the data sets; without it, the public ones are downloaded"
    )
    parser.add_argument("--peers", type=Path, help="a Python with peers/requirements.txt")
    parser.add_argument("--onnx-peers", type=Path, help="a Python with peers/requirements-onnx.txt")
    parser.add_argument("--shop-cases", type=Path, help="more of the shop's hard messages")
    parser.add_argument(
        "--only",
        nargs="*",
        default=["*"],
        metavar="STEP",
        help="patterns such as 'quality.*', or timed or untimed; with none, only print the tables so far",
    )
    parser.add_argument("--skip", nargs="+", default=[], metavar="STEP", help="patterns to leave out")
    parser.add_argument("--minutes", type=float, default=inf, help="stop after so long")
    parser.add_argument("--write", action="store_true", help="put the tables and plots into the docs too")
    parser.add_argument("--step", choices=STEPS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    run = Run(*(getattr(options, name) for name in Run._fields))
    if options.step:
        return do(run, STEPS[options.step])

    for folder in ("figures", "logs", "models"):
        (run.work / folder).mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running steps are stopped too
    unfinished = work_through(run, chosen(run, options.only, options.skip), options.minutes)
    records = {file.stem: json.loads(file.read_text()) for file in (run.work / "figures").glob("*.json")}
    report.publish(records, run.work, options.write)
    sys.exit(f"Not finished: {', '.join(unfinished)}" if unfinished else None)


if __name__ == "__main__":
    main()
