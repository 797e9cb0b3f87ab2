import json
from datetime import datetime, timedelta

from inscope.data import read_texts

TEXTS = ["help with my lost card", 'two\nlines", "intent": "forged', "half \ud83d \u2028 \x1b[2J"]


def test_each_decision_is_one_line_that_inscope_reads_back(connect, model, tmp_path):
    log = tmp_path / "decisions.jsonl"
    client = connect(log=log)
    client.post("/predict", content=json.dumps({"texts": TEXTS}))
    client.post("/model/parse", json={"text": "/restart"})  # a button is no decision of the model's
    client.post("/model/parse", json={"text": "the weather"})

    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert {line.pop("model_id") for line in lines} == {client.get("/model").json()["model_id"]}
    assert {datetime.fromisoformat(line.pop("time")).utcoffset() for line in lines} == {timedelta(0)}
    assert lines[:3] == [prediction.to_dict() for prediction in model.predict_many(TEXTS)]
    assert [text[:4] for text in read_texts(log)] == ["help", "two\n", "half", "the "]
    assert log.stat().st_mode & 0o777 == 0o600


def test_the_log_is_appended_to_and_may_be_rotated(connect, tmp_path):
    log = tmp_path / "decisions.jsonl"
    log.write_text('{"text": "old"}\n')
    client = connect(log=log)
    client.post("/predict", json={"text": "first"})
    rotated = log.rename(tmp_path / "rotated.jsonl")
    client.post("/predict", json={"text": "second"})
    assert (list(read_texts(rotated)), list(read_texts(log))) == (["old", "first"], ["second"])


def test_a_log_that_fails_warns_once_and_costs_no_answer(connect, tmp_path, caplog):
    log = tmp_path / "decisions.jsonl"
    client = connect(log=log)
    log.unlink()
    log.mkdir()
    assert [client.post("/predict", json={"text": "a"}).status_code for _ in range(2)] == [200, 200]
    assert caplog.text.count("Decisions are not being logged") == 1
