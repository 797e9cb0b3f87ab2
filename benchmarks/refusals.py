"""Refusals, negated requests and corrections, and what the tagger costs on genuine messages.

    python benchmarks/refusals.py MODEL --cases CASES.csv

That tries one saved model on a file with the columns text, intent and kind, such as the development cases
cases/energy-negation.csv. A `negated` request and a `correction` must get their intent, and any other kind must not.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from bots import CASES, Model, Run, read_cases
from quality import percents

import inscope
from inscope.evaluation.evaluation import evaluate_model
from inscope.text.stance import PLAIN, Stance, StanceTagger, stance_of_example

GENUINE_KINDS = ("negated", "correction")


def outcomes(model: inscope.Classifier, path: Path) -> Iterator[tuple[str, bool]]:
    cases = read_cases(path)
    for case, answer in zip(cases, model.predict_many(case["text"] for case in cases), strict=True):
        yield case["kind"], (answer.intent == case["intent"]) == (case["kind"] in GENUINE_KINDS)
        if case["kind"] == "refusal":
            yield "named", answer.reason == "refusal" and answer.candidates[0].intent == case["intent"]


def refusals(run: Run, model: Model) -> dict:
    return percents(outcomes(run.load(model), CASES / f"{model.bot}-negation.csv"))


def other_languages(run: Run) -> dict:
    """With no bot, a message is right if the tagger finds a refusal just where there is one."""
    tagger = StanceTagger.packaged()
    return percents(
        (
            f"{case['language']} {case['kind']}",
            (Stance.REFUSES in tagger(case["text"]).stance) == (case["kind"] == "refusal"),
        )
        for case in read_cases(CASES / "other-languages.csv")
    )


def untagged(model: inscope.Classifier) -> inscope.Classifier:
    encoder = model.state.encoder
    plain = encoder.reading_with(replace(encoder.reader, stance_tagger=None))
    return inscope.Classifier(replace(model.state, encoder=plain))


def tagger_cost(run: Run, model: Model) -> dict:
    """The changes are in points, from the model without its tagger to the model with it."""
    classifier, test = run.load(model), run.test_rows(model)
    (tagged, answers), (plain, _) = (
        evaluate_model(each, test) for each in (classifier, untagged(classifier))
    )
    genuine = (answer for row, answer in zip(test, answers, strict=True) if not row.out_of_scope)
    changes = {name: 100 * (getattr(tagged, name) - getattr(plain, name)) for name in ("accuracy", "auroc")}
    return changes | percents(("taken", answer.reason == "refusal") for answer in genuine)


def tagger_time(run: Run, model: Model) -> dict:
    """The share that the tagger adds to a message's time, and the seconds that it adds to a training."""
    classifier, rows = run.load(model), run.train_rows(model)
    seconds = {classifier: 0.0, untagged(classifier): 0.0}
    classifier.predict("no need")  # opens the tagger
    for number, text in enumerate(run.test_rows(model).texts):
        for each in list(seconds)[:: 1 if number % 2 else -1]:  # the second finds the caches warm
            started = time.perf_counter()
            each.predict(text)
            seconds[each] += time.perf_counter() - started
    tagged, plain = seconds.values()

    def training() -> float:
        """Tuning does not use the tagger, so `instant` shows all of its cost, with less noise."""
        stance_of_example.cache_clear()
        started = time.perf_counter()
        inscope.train(rows, recipe="instant")
        return time.perf_counter() - started

    with patch.object(StanceTagger, "__call__", lambda tagger, text: PLAIN):
        training()  # to warm up
        without = training()
    return {"message": 100 * (tagged / plain - 1), "training_seconds": training() - without}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--cases", type=Path, required=True)
    options = parser.parse_args()
    print(json.dumps(percents(outcomes(inscope.load(options.model), options.cases)), indent=2))
