"""What typos, keyboard mash and lone keywords do to a saved model.

python benchmarks/robustness.py MODEL SCENARIO [--data-dir DIR]
"""

import argparse
import json
import random
import statistics
import string
from pathlib import Path

import inscope
from inscope.research.bench import scenarios

KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
MASHES = 1000
# Out-of-scope rows of CLINC150's test set (Larson et al. 2019) that the papers name as fooling their models.
KEYWORDS = {
    "Cho et al., Table 4": [
        "rental skis",
        "plays in a movie",
        "oil is best for chicken",
        "read text",
        "harry's real name",
        "battery health",
        "invented the internet",
    ],
    "Tang, Table 7": [
        "way for delta",
        "prime numbers are there",
        "my friend's text",
        "today's shopping trip",
    ],
}
SLIPS = {
    "dropped": lambda word, place, rng: word[:place] + word[place + 1 :],
    "changed": lambda word, place, rng: (
        word[:place] + rng.choice(string.ascii_lowercase.replace(word[place], "")) + word[place + 1 :]
    ),
}


def with_typo(text, slip, rng):
    words = text.split()
    longest = words.index(max(words, key=len))
    words[longest] = slip(words[longest], rng.randrange(len(words[longest])), rng)
    return " ".join(words)


def mash(rng):
    """One to three runs of keys: from anywhere, from one row, or along a row."""

    def run():
        row, length = rng.choice(KEY_ROWS), rng.randint(4, 12)
        along = row[rng.randrange(len(row) - 3) :][:length]
        return "".join(
            rng.choice([rng.choices("".join(KEY_ROWS), k=length), rng.choices(row, k=length), along])
        )

    return " ".join(run() for _ in range(rng.randint(1, 3)))


def robustness(model, test):
    rng = random.Random(0)
    rows = [row for row in test if not row.out_of_scope]

    def right_and_accepted(texts):
        answers = model.predict_many(texts)
        return statistics.mean(answer.intent == row.intent for answer, row in zip(answers, rows, strict=True))

    figures = {"right_and_accepted": right_and_accepted(row.text for row in rows)}
    for name, slip in SLIPS.items():
        figures[f"with_letter_{name}"] = right_and_accepted(with_typo(row.text, slip, rng) for row in rows)
    mashed = model.predict_many(mash(rng) for _ in range(MASHES))
    figures["mash_rejected"] = statistics.mean(not answer.in_scope for answer in mashed)
    for table, parts in KEYWORDS.items():
        texts = [row.text for row in test if row.out_of_scope and any(part in row.text for part in parts)]
        figures[table] = {answer.text: answer.intent for answer in model.predict_many(texts)}
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("scenario")
    parser.add_argument("--data-dir", type=Path)
    options = parser.parse_args()
    test = scenarios.load(options.scenario, options.data_dir, 0).test
    print(json.dumps(robustness(inscope.load(options.model), test)))
