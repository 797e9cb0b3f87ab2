"""Intents, rejection and entities on a scenario's test rows, hard messages, and several requests in one message."""

import json
import random
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle
from statistics import fmean

import numpy as np
from bots import CASES, PEERS, Model, Run, read_cases

import inscope
from inscope.entities.entity import longest_first, without_overlaps
from inscope.entities.parsers import Parsers
from inscope.entities.words import words_in
from inscope.evaluation.metrics import detection
from inscope.model.messages import read_messages
from inscope.research.bench.measuring import entity_metrics

FIGURES = ("accuracy", "auroc", "fpr95", "false_reject", "oos_recall", "open_accuracy")
JOINS = (" and ", " and also ", " and then ", " but ", " plus ", ", and ", ", also ", ", then ", ". Also, ")
JOINS += (". ", "? ", ", ", "; ", "\n")
PAIRS_PER_JOIN = 150
SMALL_TALK = {"greeting", "goodbye", "thank_you", "yes", "no", "maybe"}
NOW = datetime(2022, 3, 15, 9)  # the clock of NLU++'s labels, whose dates are day-first


def percents(outcomes: Iterable[tuple[str, bool]]) -> dict[str, float]:
    """Each group's share of true outcomes, and under "GROUP rows" its size."""
    groups = defaultdict(list)
    for group, outcome in outcomes:
        groups[group].append(outcome)
    sizes = {f"{group} rows": len(own) for group, own in groups.items()}
    return {group: 100 * fmean(own) for group, own in groups.items()} | sizes


def evaluated(model: inscope.Classifier, test: inscope.Dataset) -> dict[str, float]:
    figures = inscope.evaluate(model, test).to_dict()
    return {name: 100 * figures[name] for name in FIGURES if figures[name] is not None}


def quality(run: Run, model: Model) -> dict:
    test = run.test_rows(model)
    if model.recipe not in PEERS:
        return evaluated(run.load(model), test)
    intents, scores = zip(
        *run.ask_peer("answer", model.recipe, run.folder(model), texts=test.texts), strict=True
    )
    known, scores = run.train_rows(model).intents, np.array(scores)
    inside = np.array([not row.out_of_scope and row.intent in known for row in test])
    right = np.array([intent == row.intent for intent, row in zip(intents, test, strict=True)])
    auroc = detection(scores[inside], scores[~inside]).auroc
    return {"accuracy": 100 * right[inside].mean(), "auroc": 100 * auroc}


def entities(run: Run, model: Model) -> dict:
    classifier, test = run.load(model), run.test_rows(model)
    spans = entity_metrics(classifier.state, test, read_messages(classifier.state.encoder, test.texts))
    return evaluated(classifier, test) | {name: 100 * share for name, share in spans.items()}


def hard_messages(run: Run, model: Model, source: str) -> dict:
    """Two requests are labelled "a+b", and both must be found."""
    cases = read_cases(CASES / "shop.csv" if source == "public" else run.shop_cases)

    def is_right(answer: inscope.Prediction, label: str) -> bool:
        if "+" in label:
            return [request.intent for request in answer.requests] == label.split("+")
        return (answer.intent or "out_of_scope") == label

    answers = zip(cases, run.load(model).predict_many(case["text"] for case in cases), strict=True)
    return percents((case["kind"], is_right(answer, case["intent"])) for case, answer in answers)


def joined_rows(test: inscope.Dataset) -> Iterator[tuple[list[str], str, list[str]]]:
    """The groups that each message counts in, its text, and the intents that it asks for."""
    singles, rng = [row for row in test if not row.out_of_scope], random.Random(0)
    for row in singles:
        yield ["single"], row.text, [row.intent]
    for join in JOINS * PAIRS_PER_JOIN:
        first = rng.choice(singles)
        second = rng.choice([row for row in singles if row.intent != first.intent])
        intents = [first.intent, second.intent]
        groups = ["pair", *["no small talk"] * SMALL_TALK.isdisjoint(intents), *["and"] * (join == " and ")]
        yield groups, first.text.rstrip(" .?!") + join + second.text, intents
    for join, other in zip(cycle(JOINS), (row for row in test if row.out_of_scope)):
        first = rng.choice(singles)
        yield ["then out of scope"], first.text.rstrip(" .?!") + join + other.text, [first.intent]


def several_requests(run: Run, model: Model) -> dict:
    cases, outcomes = list(joined_rows(run.test_rows(model))), []
    answers = run.load(model).predict_many(text for _, text, _ in cases)
    for (groups, _, intents), answer in zip(cases, answers, strict=True):
        found = [request.intent for request in answer.requests]
        outcomes += [(group, found == intents) for group in groups]
        outcomes += [(f"{group} split", len(found) > 1) for group in groups]
    return percents(outcomes)


def parsed_values(text: str) -> Iterator[tuple[int, int, list[str]]]:
    kinds = ("date", "time", "amount-of-money", "number")
    parsers = Parsers(kinds={kind: kind for kind in kinds}, language="en-GB")
    for entity in without_overlaps(longest_first(parsers.find(words_in(text), NOW.replace(tzinfo=UTC)))):
        if entity.entity in ("date", "time"):
            ends = entity.value if isinstance(entity.value, dict) else {"from": entity.value}
            values = [end for end in ends.values() if end]
            if len(values) == 2 and entity.grain == "day":  # `to` is the day after the last
                values[-1] = (datetime.fromisoformat(ends["to"]) - timedelta(1)).isoformat()
            yield entity.start, entity.end, values


def entity_values(run: Run, system: str) -> dict:
    """A label is right if a span that overlaps it has that day, or that hour and minute, and wrong if only others.

    Each line of the file is a labelled span: `text`, `entity` (date or time), `start`, `end` and `value`.
    """
    lines = (run.data_dir / "nlupp/banking_values.jsonl").read_text("utf-8").splitlines()
    labels = [label for label in map(json.loads, lines) if zlib.crc32(label["text"].encode()) % 2]
    texts, outcomes = [label["text"] for label in labels], []
    ours = system == "inscope"
    found = map(parsed_values, texts) if ours else run.ask_peer(system, texts=texts, now=NOW.isoformat())
    for label, spans in zip(labels, found, strict=True):
        values = [
            value[:10] if label["entity"] == "date" else value.replace("T", " ").split()[-1][:5]
            for start, end, own in spans
            for value in own
            if start < label["end"] and label["start"] < end
        ]
        right = label["value"] in values
        outcomes += [("right", right), ("wrong", bool(values) and not right)]
    return percents(outcomes)
