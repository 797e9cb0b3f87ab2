"""Every step of the measurement, the most important first."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bots import DRAWS, PEERS, Model, Run, train
from error_budget import budget_on_traffic, error_budget, tracer, validity
from quality import entities, entity_values, hard_messages, quality, several_requests
from refusals import other_languages, refusals, tagger_cost, tagger_time
from serving import serving
from speed import race, scale, training
from traffic import learning, router_loop

from tools import metatool, sgd

SEEDS = (0, 1, 2)
CUREKART, SOFMATTRESS, TEN_SHOT = "hint3-curekart", "hint3-sofmattress", "clinc150-10shot"
HINT3, LARGE = (CUREKART, SOFMATTRESS), ("clinc150", "banking77-50")
BLIND = ("airline", "bank-de")
RACED = {
    CUREKART: ("default", "fast", "static", "instant", "accurate", "multilingual", *PEERS),
    TEN_SHOT: ("default", "fast", "static", "instant", *PEERS),
}
TRAINED = [
    *((CUREKART, recipe) for recipe in ("default", "fast", "static", "instant")),
    (TEN_SHOT, "default"),
]
SERVED = [("default", 1), ("default", 2), ("static", 2), ("setfit", 2)]
TIMED = (race, training, tagger_time, serving)


class Step:
    """One call of a function that returns figures by name. The models among its arguments are trained first."""

    def __init__(self, function: Callable[..., dict], *arguments: object, **unnamed: list[Model]) -> None:
        self.function, self.arguments, self.unnamed = function, arguments, unnamed
        self.name = ".".join(map(str, (function.__name__, *arguments)))
        self.timed = function in TIMED
        self.models = [each for each in (*arguments, *unnamed.get("models", ())) if isinstance(each, Model)]
        self.needs = [] if function is train else [Step(train, model) for model in self.models]

    def __call__(self, run: Run) -> dict:
        return self.function(run, *self.arguments, **self.unnamed)

    def lacks(self, run: Run) -> str | None:
        """The option or file that the step needs and the run does not have."""
        for needed, path in self._inputs(run):
            if path is None or not path.exists():
                return str(path or needed)
        return None

    def _inputs(self, run: Run) -> Iterator[tuple[str, Path | None]]:
        recipes = {model.recipe for model in self.models}
        if "st-onnx-int8" in recipes:
            yield "--onnx-peers", run.onnx_peers
        if self.function is tracer or {*PEERS[:3], "dateparser", "recognizers"} & {*recipes, *self.arguments}:
            yield "--peers", run.peers
        if "private" in self.arguments:
            yield "--shop-cases", run.shop_cases
        if folder := {metatool: "metatool", sgd: "sgd", entity_values: "nlupp"}.get(self.function):
            yield "--data-dir", run.data_dir and run.data_dir / folder


def _table() -> Iterator[Step]:
    first, *others = SEEDS
    for steps in (_of_small_bots, _of_draws, _of_large_bots):
        yield from steps(first)
    yield from _of_one_seed()
    for steps in (_of_small_bots, _of_draws, _of_large_bots):
        for seed in others:
            yield from steps(seed)
    yield Step(router_loop, 0)
    yield Step(entities, Model("xsid-de"))

    yield from (Step(race, bot, models=[Model(bot, each) for each in RACED[bot]]) for bot in RACED)
    yield Step(tagger_time, Model(CUREKART))
    yield from (Step(serving, Model(CUREKART, recipe), workers) for recipe, workers in SERVED)
    yield from (Step(training, bot, recipe) for bot, recipe in TRAINED)


def _of_small_bots(seed: int) -> Iterator[Step]:
    yield from (Step(quality, Model(bot, seed=seed)) for bot in (*HINT3, TEN_SHOT))
    yield from (Step(quality, Model(bot, "static", seed)) for bot in RACED)
    yield from (Step(refusals, Model(bot, seed=seed)) for bot in BLIND)
    yield from (Step(each, Model(bot, seed=seed)) for each in (budget_on_traffic, learning) for bot in HINT3)


def _of_draws(seed: int) -> Iterator[Step]:
    for bot in DRAWS:
        yield from (Step(error_budget, Model(bot, seed=seed)), Step(tracer, bot, seed))


def _of_large_bots(seed: int) -> Iterator[Step]:
    yield from (Step(quality, Model(bot, seed=seed)) for bot in LARGE)


def _of_one_seed() -> Iterator[Step]:
    for model in (Model(bot, recipe) for bot in RACED for recipe in RACED[bot]):
        yield Step(train if model == Model(TEN_SHOT, "setfit") else quality, model)  # that one is not tuned
    yield from (Step(refusals, Model(BLIND[0], recipe)) for recipe in ("static", "instant"))
    yield Step(other_languages)
    yield from (Step(tagger_cost, Model(bot)) for bot in (*LARGE, *HINT3))
    yield Step(validity, Model("banking77-1500"))
    yield Step(several_requests, Model("clinc150"))
    yield from (Step(hard_messages, Model("shop"), source) for source in ("public", "private"))
    yield from (Step(entity_values, system) for system in ("inscope", "recognizers", "dateparser"))
    yield Step(scale)
    yield Step(entities, Model("nlu-benchmark"))
    yield Step(metatool)
    yield from (Step(sgd, file) for file in ("tools.json", "train.csv"))


STEPS = {each.name: each for step in _table() for each in (*step.needs, step)}
