import math

import numpy as np
import pytest
import tiny

from inscope import InscopeError
from inscope.scoring.calibration import Calibration, Prior, fit_temperature, rows_needed


def calibration(scores, false_reject):
    scores = np.asarray(scores, dtype=float)
    return Calibration(
        scores, np.zeros_like(scores), np.zeros(len(scores), int), "hold-out", false_reject, temperature=1
    ).with_thresholds()


@pytest.mark.parametrize(
    ("rows", "budget", "rank"),
    [(19, 0.05, 1), (38, 0.05, 1), (39, 0.05, 2), (99, 0.29, 29), (5, 0.05, 1), (3, 0.99, 3)],
)
def test_the_threshold_is_the_conformal_quantile(rows, budget, rank):
    fitted = calibration(range(rows, 0, -1), budget)
    assert (fitted.threshold, fitted.bound) == (rank, rank / (rows + 1))


@pytest.mark.parametrize(("rows", "budget"), [(19, 0.05), (59, 0.05), (99, 0.2)])
def test_on_average_the_budget_is_spent_and_no_more(rows, budget):
    # Of uniform scores, the share below a threshold is the threshold itself.
    draws = np.random.default_rng(0).uniform(size=(4000, rows))
    assert np.mean([calibration(scores, budget).threshold for scores in draws]) == pytest.approx(
        budget, abs=0.002
    )


@pytest.mark.parametrize(
    ("budget", "at_least", "rows"),
    [(0.05, 0, 19), (0.05, 19, 19), (0.05, 20, 39), (0.03, 0, 33), (0.001, 50, 999)],
)
def test_rows_needed(budget, at_least, rows):
    assert rows_needed(budget, at_least) == rows


@pytest.mark.parametrize("most", [20_000, 10_000])
def test_the_temperature_that_drew_the_labels_is_found(most, monkeypatch):
    monkeypatch.setattr("inscope.scoring.calibration.MAX_TEMPERATURE_SCORES", most)
    rng = np.random.default_rng(0)
    scores = rng.uniform(size=(5000, 4))
    assert fit_temperature(
        scores, (scores / 0.1 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    ) == pytest.approx(0.1, rel=0.08)


def test_nine_right_rows_earn_a_confidence_of_nine_in_ten():
    temperature = fit_temperature(np.tile([1.0, 0.0], (9, 1)), np.zeros(9, int))
    assert 1 / (1 + math.exp(-1 / temperature)) == pytest.approx(0.9, abs=0.01)


def test_a_new_budget_moves_the_threshold_and_back(model):
    original = model.threshold
    assert model.calibrate(false_reject=0.3).threshold > original
    assert model.calibrate(false_reject=0.05).threshold == original


def test_a_budget_beyond_the_rows_is_said_to_be(bot):
    _, [warning] = tiny.with_warnings(bot.calibrate, false_reject=0.01)
    assert "needs 99 calibration rows. With 40 rows, up to 2.4%" in warning


def test_traffic_sets_the_threshold_and_joins_nothing(model):
    texts, labels = zip(
        *tiny.TRAFFIC, *tiny.TRAIN[:2], ("xylophone", "oos"), ("my loan", "loan"), strict=True
    )
    _, warnings = tiny.with_warnings(model.calibrate, texts, labels, false_reject=0.2)
    assert ["'loan'" in warnings[0], "2 rows that the model was trained on" in warnings[1]] == [True, True]
    assert sum(not p.in_scope for p in model.predict_many(texts[:84])) == 16  # below the 17th of 84
    assert len(model.texts) == 84 and model.summary()["calibrated_on"] == "traffic"


def test_the_training_data_is_no_traffic(model):
    with pytest.raises(InscopeError, match="Nothing to calibrate on"):
        model.calibrate(*zip(*tiny.TRAIN, strict=True))


def test_nothing_is_asked_where_no_row_is_accepted():
    scores = np.full(10, 0.1)
    unmet = Calibration(
        scores, scores, np.zeros(10, int), "traffic", 0.05, temperature=1, coverage=0.9, prior=Prior(0.9, 0.9)
    ).with_thresholds()
    assert unmet.threshold > 0.1 and unmet.margin is None
