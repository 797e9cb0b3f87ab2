"""Measure how often saved models find both requests of a message, and how often they split a single one.

    python benchmarks/several_requests.py MODEL [MODEL ...] --rows test [--data-dir DIR]
    python benchmarks/several_requests.py MODEL [MODEL ...] --cases CASES.csv

With --rows, the models know CLINC150, and pairs are joined from its in-scope rows of different intents.
Small talk is no second request, so the pairs without any also get a line of their own.
For a request beside an out-of-scope row, a split is a mistake.
A file of cases has the columns text and intent, which is "a+b" for two requests.
With several models, such as one a seed, the figures are means.
"""

import argparse
import csv
import random
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from statistics import mean

import inscope
from inscope.research.bench import scenarios

JOINS = (" and ", " and also ", " and then ", " but ", " plus ", ", and ", ", also ", ", then ", ". Also, ")
JOINS += (". ", "? ", ", ", "; ", "\n")
PAIRS_PER_JOIN = 150
SMALL_TALK = {"greeting", "goodbye", "thank_you", "yes", "no", "maybe"}


def clinc150_cases(rows: str, data_dir: Path | None) -> list[tuple[str, str, list[str]]]:
    """(kind, text, intents) for each single row, and for the pairs."""
    examples = getattr(scenarios.load("clinc150", data_dir), rows)
    singles = [row for row in examples if not row.out_of_scope]
    cases = [("single", row.text, [row.intent]) for row in singles]
    rng = random.Random(0)
    for join in JOINS * PAIRS_PER_JOIN:
        first = rng.choice(singles)
        second = rng.choice([row for row in singles if row.intent != first.intent])
        cases.append(
            (repr(join), first.text.rstrip(" .?!") + join + second.text, [first.intent, second.intent])
        )
    for join, other in zip(cycle(JOINS), (row for row in examples if row.out_of_scope)):
        first = rng.choice(singles)
        text = first.text.rstrip(" .?!") + join + other.text
        cases.append(("a request, then an out-of-scope row", text, [first.intent, "out_of_scope"]))
    return cases


def file_cases(path: Path) -> list[tuple[str, str, list[str]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["intent"] != "out_of_scope"]
    return [(row.get("kind", "all"), row["text"], row["intent"].split("+")) for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--rows", choices=("valid", "test"))
    source.add_argument("--cases", type=Path)
    parser.add_argument("--data-dir", type=Path)
    options = parser.parse_args()
    cases = file_cases(options.cases) if options.cases else clinc150_cases(options.rows, options.data_dir)

    outcomes = defaultdict(list)
    for folder in options.models:
        answers = inscope.load(folder).predict_many(text for _, text, _ in cases)
        for (kind, _, intents), answer in zip(cases, answers, strict=True):
            found = [request.intent for request in answer.requests]
            groups = [kind, "All pairs" if len(intents) > 1 else "All single requests"]
            if intents[-1] == "out_of_scope":
                groups = [kind]
            elif len(intents) > 1 and SMALL_TALK.isdisjoint(intents):
                groups.append("All pairs without small talk")
            for group in groups:
                outcomes[group].append(
                    (found == [each for each in intents if each != "out_of_scope"], len(found) > 1, not found)
                )

    print("| Messages | Number | Exactly the right requests | Split | Rejected |\n|---|---|---|---|---|")
    for group in sorted(outcomes, key=lambda group: not group.startswith("All ")):
        shares = " | ".join(f"{mean(column):.1%}" for column in zip(*outcomes[group], strict=True))
        print(f"| {group} | {len(outcomes[group]) // len(options.models)} | {shares} |")
