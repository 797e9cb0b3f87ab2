"""The error budget: the share that it answers beside TRACER's, whether it holds, and what real traffic allows."""

import numpy as np
from bots import Model, Run, draw
from traffic import encode_each_text_once

import inscope
from inscope.data import Dataset, Example
from inscope.data.dataset import OUT_OF_SCOPE
from inscope.model.decision import decide
from inscope.model.message_scores import score_messages
from inscope.model.messages import read_messages
from inscope.model.sampling import distinct
from inscope.scoring.features import OUTSIDE

BUDGETS = {"banking77-1500": (5, 10), "clinc150-3000": (5,)}  # percent
TRAFFIC_BUDGETS = (30, 20, 10)
CALIBRATIONS, CALIBRATION_ROWS, POOL_ROWS = 200, 500, 5000


def figures(budget: object, answers: list[str | None], rows: list[Example]) -> dict[str, float | None]:
    """With no answer there is no error to measure."""
    wrong = [answer != row.intent for answer, row in zip(answers, rows, strict=True) if answer]
    error = 100 * sum(wrong) / len(wrong) if wrong else None
    return {f"answered {budget}": 100 * len(wrong) / len(rows), f"error {budget}": error}


def answers_of(model: inscope.Classifier, rows: list[Example]) -> list[str | None]:
    return [each.intent for each in model.predict_many(row.text for row in rows)]


def error_budget(run: Run, model: Model) -> dict:
    """A larger budget is tested on the stored rows, which gives the model that training for it would."""
    classifier, (_, _, test), found = run.load(model), draw(run, model.bot, model.seed), {}
    for budget in BUDGETS[model.bot]:
        found |= figures(budget, answers_of(classifier.calibrate(max_error=budget / 100), test), test)
    return found


def tracer(run: Run, bot: str, seed: int) -> dict:
    """TRACER learns out of scope as one more label. As for inscope, giving that label is no answer."""
    (rows, _, test), found = draw(run, bot, seed), {}
    inputs = {"rows": [row[:2] for row in rows], "texts": [row.text for row in test], "budgets": BUDGETS[bot]}
    for budget, labels in zip(BUDGETS[bot], run.ask_peer("tracer", **inputs), strict=True):
        found |= figures(budget, [None if label == OUT_OF_SCOPE else label for label in labels], test)
    return found


def validity(run: Run, model: Model) -> dict:
    """Calibrate one model on random rows that it has not seen. Its error on the rest of them stands for the truth."""
    encode_each_text_once()
    state, (_, others, _) = run.load(model).state, draw(run, model.bot, model.seed)
    pool = distinct(row._replace(picked="random") for row in others)[:POOL_ROWS]
    scores = score_messages(state.index, read_messages(state.encoder, [row.text for row in pool]))
    truth, rng, errors = state.index.numbers(pool), np.random.default_rng(model.seed), []
    for _ in range(CALIBRATIONS):
        given, rest = np.split(rng.permutation(len(pool)), [CALIBRATION_ROWS])
        try:
            calibrated = inscope.Classifier(state).calibrate(Dataset(tuple(pool[row] for row in given)))
        except inscope.InscopeError:  # the rows prove no budget
            continue
        answers = decide(scores, calibrated.state.calibration)[rest]
        errors.append(100 * np.mean((answers != truth[rest])[answers != OUTSIDE]))
    return {
        "error": np.mean(errors),
        "over_budget": 100 * sum(error > 5 for error in errors) / CALIBRATIONS,
        "refused": 100 * (1 - len(errors) / CALIBRATIONS),
    }


def budget_on_traffic(run: Run, model: Model) -> dict:
    """Calibrate on the development half, and measure on the reporting half."""
    state, labels, test = (
        run.load(model).state,
        run.test_rows(model, "development"),
        list(run.test_rows(model)),
    )
    found = figures("none", answers_of(inscope.Classifier(state), test), test)
    for budget in TRAFFIC_BUDGETS:
        try:
            answers = answers_of(inscope.Classifier(state).calibrate(labels, max_error=budget / 100), test)
        except inscope.InscopeError:  # the rows do not prove this budget
            answers = [None] * len(test)
        found |= figures(budget, answers, test)
    return found
