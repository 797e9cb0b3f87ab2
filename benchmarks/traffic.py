"""Learning from labelled traffic: rounds of `review` beside random labels, and the router's loop with an LLM."""

import random
import tempfile
from pathlib import Path

from bots import Model, Run
from quality import evaluated, percents

import inscope
from inscope._utils import blocks
from inscope.data import Dataset
from inscope.data.dataset import OUT_OF_SCOPE, Description
from inscope.data.words import message_key
from inscope.llm.client import Prompt
from inscope.llm.router import ASKED
from inscope.model.encoder import OnnxEncoder
from inscope.research.bench import corpora
from inscope.scoring.features import Features

REVIEW_ROUNDS, REVIEW_PICKS = 4, 25
ROUTER_ROUNDS, ROUTER_MESSAGES, ROUTER_BUDGET = 5, 1000, 0.05


def encode_each_text_once() -> None:
    """Cache the encoder's results, which do not depend on their batch, for the rest of this process."""
    cache, run = {}, OnnxEncoder._run

    def cached(encoder: OnnxEncoder, sequences: list[list[int]]) -> Features:
        own = cache.setdefault(encoder.graph, {})
        if new := list({tuple(tokens) for tokens in sequences} - own.keys()):
            features = run(encoder, list(map(list, new)))
            own.update((tokens, features[[row]]) for row, tokens in enumerate(new))
        return Features.join([own[tuple(tokens)] for tokens in sequences])

    OnnxEncoder._run = cached


def reviewed(model: inscope.Classifier, log: Dataset, seed: int) -> list:
    answers, labels = {row.text: row.intent for row in reversed(log.examples)}, []
    for _ in range(REVIEW_ROUNDS):
        review = inscope.review(model, log.texts, labels=labels, next=REVIEW_PICKS, seed=seed)
        labels += [pick | {"intent": answers[pick["text"]]} for pick in review.to_dict()["picks"]]
    return labels


def drawn(model: inscope.Classifier, log: Dataset, seed: int) -> list:
    """Random labels, of which none is wasted on a repeat or on one of the model's examples."""
    new = (row for row, held in zip(log, model.state.index.holds(log.texts), strict=True) if not held)
    rows = list({message_key(row.text): (row.text, row.intent) for row in new}.values())
    random.Random(seed).shuffle(rows)
    return rows[: REVIEW_ROUNDS * REVIEW_PICKS]


def learning(run: Run, model: Model) -> dict:
    """HINT3's development half is the log, and its labels are the answers."""
    encode_each_text_once()
    classifier, log, test = run.load(model), run.test_rows(model, "development"), run.test_rows(model)
    models = {"none": classifier} | {
        pick.__name__: inscope.learn(classifier, pick(classifier, log, model.seed)).model
        for pick in (reviewed, drawn)
    }
    return {
        f"{picks} {name}": value
        for picks, each in models.items()
        for name, value in evaluated(each, test).items()
    }


class RecordedLlm(inscope.LLM):
    """Replies with a message's recorded label. If that is not offered, the schema leaves only out_of_scope."""

    def __init__(self, labels: dict[str, str]) -> None:
        super().__init__("http://127.0.0.1/never-called", "recorded")
        self.labels, self.asked = labels, []

    def ask(self, prompt: Prompt, patient: bool = False) -> str:
        self.asked.append(prompt.text)
        label = self.labels[prompt.text]
        return label if label in prompt.schema["enum"] else OUT_OF_SCOPE


def router_loop(run: Run, seed: int) -> dict:
    """Banking77 starts from its intents' names. Its training rows are the traffic, and their labels the LLM."""
    train, found = corpora.banking77(run.data_dir).train, {}
    traffic = random.Random(seed).sample(train.examples, ROUTER_ROUNDS * ROUTER_MESSAGES)
    names = Dataset((), descriptions=dict.fromkeys(train.intents, Description()))
    model = inscope.train(names, max_error=ROUTER_BUDGET, seed=seed)
    with tempfile.TemporaryDirectory() as scratch:
        labels = Path(scratch, "labels.csv")
        for number, rows in enumerate(blocks(traffic, ROUTER_MESSAGES), start=1):
            if number > 1:
                model = inscope.learn(model, labels, max_error=ROUTER_BUDGET).model
            outcomes = []
            for row, answer in zip(rows, model.predict_many(row.text for row in rows), strict=True):
                outcomes.append((f"answered {number}", answer.in_scope))
                outcomes.append((f"rejected {number}", not answer.in_scope and answer.reason not in ASKED))
                outcomes += [(f"error {number}", answer.intent != row.intent)] * answer.in_scope
            random.seed(f"{seed} {number}")  # of the router's checks
            router = inscope.Router(model, llm := RecordedLlm({row.text: row.intent for row in rows}), labels)
            router.predict_many(row.text for row in rows)
            router.flush()
            found |= percents(outcomes) | {f"calls {number}": 100 * len(llm.asked) / len(rows)}
    return found
