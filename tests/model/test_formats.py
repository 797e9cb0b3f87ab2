"""A model of each released format opens, whole, and answers as it did. Never make these fixtures again."""

import json
from pathlib import Path

import pytest

import inscope

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", ["format-1"])
def test_a_released_model_gives_its_recorded_answers(name):
    model, recorded = inscope.load(FIXTURES / name), json.loads((FIXTURES / f"{name}.json").read_text())
    assert model.summary().items() >= recorded["summary"].items()
    for answer in recorded["answers"]:
        prediction = model.predict(answer["text"], top=1)
        assert (prediction.intent, prediction.reason) == (answer["intent"], answer["reason"])
        assert [n.intent for n in prediction.nearest] == [n["intent"] for n in answer["nearest"]]
        assert prediction.score == pytest.approx(answer["score"], abs=5e-3)  # another CPU may round otherwise
