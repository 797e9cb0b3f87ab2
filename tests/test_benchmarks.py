"""The measurement's command resumes, skips what it cannot run, and fills every place in the docs."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LABEL = {"text": "pay us tomorrow", "entity": "date", "start": 7, "end": 15, "value": "2022-03-16"}


def measure(*arguments):
    command = [sys.executable, ROOT / "benchmarks/measure.py", *arguments, "--only", "entity_values.*"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_failed_step_is_tried_again_and_a_finished_one_is_not(tmp_path):
    (labels := tmp_path / "nlupp/banking_values.jsonl").parent.mkdir()
    labels.write_text("not JSON")
    arguments = (tmp_path / "work", "--data-dir", tmp_path)
    failed = measure(*arguments)
    assert failed.returncode == 1
    assert "Not finished: entity_values.inscope" in failed.stderr
    assert "skipped entity_values.dateparser: it needs --peers" in failed.stderr

    labels.write_text(json.dumps(LABEL))
    assert "| inscope | 100.0 | 0.0 |" in measure(*arguments).stdout

    labels.write_text("not JSON")
    resumed = measure(*arguments)
    assert resumed.returncode == 0
    assert "| inscope | 100.0 | 0.0 |" in resumed.stdout

    pages = (ROOT / "README.md").read_text("utf-8") + (ROOT / "docs/results.md").read_text("utf-8")
    places = [set(re.findall(r"^<!--([\w-]+)-->$", text, re.MULTILINE)) for text in (pages, resumed.stdout)]
    assert places[0] == places[1]
