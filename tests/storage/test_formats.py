"""A model of each released format opens, whole, and answers as it did. Never make these fixtures again."""

import json
import shutil
from datetime import datetime
from pathlib import Path
from unittest.mock import Mock
from zlib import crc32

import hotel
import pytest

import inscope
from inscope.scoring import calibration
from inscope.scoring.scorers import kernel
from inscope.storage import migration

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-german"])
def test_a_released_model_gives_its_recorded_answers(name):
    model, recorded = inscope.load(FIXTURES / name), json.loads((FIXTURES / f"{name}.json").read_text())
    assert model.summary().items() >= recorded["summary"].items()
    for answer in recorded["answers"]:
        prediction = model.predict(answer["text"], top=1)
        assert (prediction.intent, prediction.reason) == (answer["intent"], answer["reason"])
        assert [n.intent for n in prediction.nearest] == [n["intent"] for n in answer["nearest"]]
        score = (
            -1 if answer["reason"] == "refusal" else answer["score"]
        )  # a refusal is a decision, with no score
        assert prediction.score == pytest.approx(score, abs=5e-3)  # another CPU may round otherwise


def test_a_model_of_format_2_can_undo_its_last_calibration():
    recorded = json.loads((FIXTURES / "format-2.json").read_text())
    undone = inscope.load(FIXTURES / "format-2").calibrate(undo=True)
    assert undone.summary().items() >= recorded["summary_after_undo"].items()
    assert undone.threshold != recorded["summary"]["threshold"]


def test_a_model_of_format_2_finds_its_recorded_entities_and_keeps_its_contexts():
    model = inscope.load(FIXTURES / "format-2-entities")
    for text, contexts, intent, entities in json.loads((FIXTURES / "format-2-entities.json").read_text()):
        prediction = model.predict(text, contexts=contexts)
        assert prediction.intent == intent
        assert [[e.entity, e.start, e.end, e.value, e.role] for e in prediction.entities] == entities


def test_a_stored_threshold_that_let_everything_in_is_raised_to_the_floor():
    assert json.loads((FIXTURES / "format-2-learned/inscope.json").read_text())["threshold"] < -0.3
    model = inscope.load(FIXTURES / "format-2-learned")
    texts = ["please don't cancel my booking", "asdf qwer", "bring towels now"]
    assert [prediction.intent for prediction in model.predict_many(texts)] == [None, None, "towels"]


def test_so_is_one_that_a_small_budget_set_on_the_examples(tmp_path):
    manifest = shutil.copytree(FIXTURES / "format-2-learned", tmp_path / "model") / "inscope.json"
    changes = {"calibrated_on": "cross-fit", "false_reject": 0.001, "previous_calibration": None}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    predictions = inscope.load(manifest.parent).predict_many(["asdf qwer", "bring towels now"])
    assert [prediction.intent for prediction in predictions] == [None, "towels"]


def test_messages_that_an_earlier_release_learned_are_no_longer_quoted_or_saved(tmp_path):
    model = inscope.load(FIXTURES / "format-2-learned")
    assert model.predict("where can I leave the dog").nearest[0].text is None
    model.save(tmp_path)
    assert not any(b"Zbigniew" in path.read_bytes() for path in tmp_path.iterdir())
    assert crc32(b"zbigniew") not in json.loads(next(tmp_path.glob("words.*")).read_text())


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-german"])
def test_a_migrated_model_is_saved_whole(name, tmp_path):
    model = inscope.load(FIXTURES / name)
    model.save(tmp_path)
    texts = [answer["text"] for answer in json.loads((FIXTURES / f"{name}.json").read_text())["answers"]]
    again = inscope.load(tmp_path)
    assert (again.summary(), again.predict_many(texts)) == (model.summary(), model.predict_many(texts))


@pytest.mark.parametrize(("name", "gets_a_tagger"), [("format-1", False), ("format-2", True)])
def test_examples_are_tagged_only_for_a_model_that_gets_a_tagger(name, gets_a_tagger, monkeypatch):
    monkeypatch.setattr(migration, "stance_of_example", tag := Mock(wraps=migration.stance_of_example))
    reader = inscope.load(FIXTURES / name).state.encoder.reader
    assert tag.called == (reader.stance_tagger is not None) == gets_a_tagger


def test_new_constants_change_no_saved_model(reception, tmp_path, monkeypatch):
    reception.save(tmp_path)
    folders = [tmp_path, FIXTURES / "format-2"]

    def answers():
        return [(m.threshold, m.predict_many(hotel.AWKWARD)) for m in map(inscope.load, folders)]

    before = answers()
    monkeypatch.setattr(calibration, "CUSTOMERS_SPREAD", 0.2)
    for name in ("SHARPNESS", "RIDGE_SHARE", "BACKGROUND_PENALTY", "MIN_REWORDING_COSINE"):
        monkeypatch.setattr(kernel, name, 0.1)
    assert answers() == before


def test_a_model_of_format_3_gives_its_recorded_answers():
    model, recorded = (
        inscope.load(FIXTURES / "format-3"),
        json.loads((FIXTURES / "format-3.json").read_text()),
    )
    assert model.summary().items() >= recorded["summary"].items()
    assert model.state.descriptions["breakfast"].text == "Tells when and where breakfast is served"
    for answer in recorded["answers"]:
        now = datetime.fromisoformat(recorded["now"])
        prediction = model.predict(answer["text"], top=1, now=now, **answer["options"])
        assert answer == answer | {
            "intent": prediction.intent,
            "reason": prediction.reason,
            "score": pytest.approx(prediction.score, abs=5e-3),
            "follow_up": prediction.follow_up,
            "nearest": [neighbour.text for neighbour in prediction.nearest],
            "requests": [request.intent for request in prediction.requests],
            "entities": [[entity.entity, entity.value] for entity in prediction.entities],
        }


def test_a_static_model_of_format_3_gives_its_recorded_answers():
    model = inscope.load(FIXTURES / "format-3-static")
    for answer in json.loads((FIXTURES / "format-3-static.json").read_text())["answers"]:
        prediction = model.predict(answer["text"], top=1)
        assert answer == answer | {
            "intent": prediction.intent,
            "reason": prediction.reason,
            "score": pytest.approx(prediction.score, abs=5e-3),
            "entities": [[entity.entity, entity.text, entity.role] for entity in prediction.entities],
        }
