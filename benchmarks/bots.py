"""The bots that are measured: their rows, their models, and where a measurement keeps those."""

import csv
import json
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from saved_model import COMMAND, cost, half_of

import inscope
from inscope.data import Dataset, Example
from inscope.data.dataset import OUT_OF_SCOPE
from inscope.data.writers import write
from inscope.research.bench import scenarios

HERE = Path(__file__).resolve().parent
CASES = HERE / "cases"
WRITTEN = {
    "shop": HERE.parent / "examples/shop.csv",
    "airline": CASES / "airline-bot.csv",
    "bank-de": CASES / "bank-de-bot.csv",
}
# For the error budget: the corpus, the rows drawn from it, and the share of its intents that is out of scope.
DRAWS = {"banking77-1500": ("banking77", 1500, 0), "clinc150-3000": ("clinc150", 3000, 0.2)}
WITH_SPANS = ("nlu-benchmark", "xsid-de")
PEERS = ("setfit", "model2vec", "semantic-router", "st-onnx-int8")


class Model(NamedTuple):
    bot: str  # a scenario, or a key of WRITTEN or DRAWS
    recipe: str = "default"  # or one of PEERS
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.bot}.{self.recipe}.{self.seed}"


class Run(NamedTuple):
    """One measurement's folder, and what it was given."""

    work: Path
    data_dir: Path | None = None
    peers: Path | None = None
    onnx_peers: Path | None = None
    shop_cases: Path | None = None

    def folder(self, model: Model) -> Path:
        return self.work / "models" / str(model)

    def load(self, model: Model) -> inscope.Classifier:
        return inscope.load(self.folder(model))

    def train_rows(self, model: Model) -> Dataset:
        return scenarios.load(model.bot, self.data_dir, model.seed).train

    def test_rows(self, model: Model, half: str = "reporting") -> Dataset:
        """Only HINT3's test messages are halved."""
        test = scenarios.load(model.bot, self.data_dir, model.seed).test
        return half_of(test, half if model.bot.startswith("hint3") else None)

    def peer_command(self, task: str, *arguments: object) -> list[str]:
        python = self.onnx_peers if "st-onnx-int8" in arguments else self.peers
        return [str(each) for each in (python, HERE / "peers/systems.py", task, *arguments)]

    def ask_peer(self, task: str, *arguments: object, **inputs: object) -> Any:
        """Run a function of peers/systems.py in the peers' environment."""
        command = self.peer_command(task, *arguments)
        return json.loads(subprocess.check_output(command, input=json.dumps(inputs), text=True))


def read_cases(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def draw(run: Run, bot: str, seed: int) -> tuple[list[Example], list[Example], list[Example]]:
    """The labelled rows, the other training rows, and the test set. CLINC150's own out-of-scope rows are not used."""
    corpus, count, hidden_share = DRAWS[bot]
    splits, rng = scenarios.CORPORA[corpus](run.data_dir), random.Random(seed)
    hidden = rng.sample(list(splits.train.intents), round(hidden_share * len(splits.train.intents)))
    train, test = (
        [Example(e.text, OUT_OF_SCOPE, True) if e.intent in hidden else e for e in part if not e.out_of_scope]
        for part in (splits.train, splits.test)
    )
    rng.shuffle(train)
    return train[:count], train[count:], test


def train(run: Run, model: Model) -> dict:
    """Save the model in the run's folder, for the steps that need it."""
    folder = run.folder(model)
    if model.recipe in PEERS:
        rows = run.train_rows(model)
        run.ask_peer("fit", model.recipe, folder, texts=rows.texts, labels=[row.intent for row in rows])
    elif model.bot in DRAWS:
        rows = Dataset(tuple(draw(run, model.bot, model.seed)[0]))
        inscope.train(rows, recipe=model.recipe, max_error=0.05, seed=model.seed).save(folder)
    elif model.bot in WITH_SPANS:
        rows = run.train_rows(model)  # only the spans are learned from, and no list or pattern
        inscope.train(Dataset(rows.examples, spans=rows.spans), seed=model.seed).save(folder)
    else:
        train_by_command(run, model, folder)
    return {"disk_mb": sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6}


def train_by_command(run: Run, model: Model, folder: Path) -> dict:
    """`default` is not named, so that examples in another language get their encoder."""
    with tempfile.TemporaryDirectory() as scratch:
        if not (data := WRITTEN.get(model.bot)):
            write(run.train_rows(model), data := Path(scratch, "train.csv"))
        recipe = [] if model.recipe == "default" else ["--recipe", model.recipe]
        return cost([*COMMAND, "train", data, "-o", folder, "--seed", model.seed, *recipe])
