"""Count the hard messages that saved models get right, by kind.

    python benchmarks/hard_cases.py CASES.csv MODEL [MODEL ...]

The file has the columns text, intent and, optionally, kind. Right means the labelled intent and accepted, or
rejected where the label is out_of_scope. With several models, such as one a seed, the counts are means.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import inscope

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    options = parser.parse_args()
    with options.cases.open(encoding="utf-8-sig", newline="") as file:
        cases = list(csv.DictReader(file))

    right = Counter()
    for folder in options.models:
        answers = inscope.load(folder).predict_many(case["text"] for case in cases)
        for case, answer in zip(cases, answers, strict=True):
            # A message with two requests is labelled "a+b", and either is right.
            right[case.get("kind", "all")] += (answer.intent or "out_of_scope") in case["intent"].split("+")

    print("| Kind | Right | Of |\n|---|---|---|")
    for kind, total in Counter(case.get("kind", "all") for case in cases).items():
        print(f"| {kind} | {right[kind] / len(options.models):.1f} | {total} |")
