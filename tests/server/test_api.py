import json

import pytest
import tiny
from prometheus_client.parser import text_string_to_metric_families

from inscope.server import scheduling

TEXTS = ["help with my lost card", "xylophone vortex", "", "日本語", "x" * 10_001, "<b>\x00\n my savings"]


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@pytest.mark.parametrize("top", [{}, {"top": 1}, {"top": 20}])
def test_answers_are_those_of_the_command_line(client, cli, folder, top):
    printed = cli("predict", folder, *TEXTS, "--json", *(f"--top={n}" for n in top.values())).out.splitlines()
    assert [client.post("/predict", json={"text": text, **top}).text for text in TEXTS] == printed
    assert client.post("/predict", json={"texts": TEXTS, **top}).json() == list(map(json.loads, printed))
    assert json.loads(printed[0])["intent"] == "card"


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_a_list_comes_back_in_order(connect, count):
    texts = [f"my savings {number}" for number in range(count)]
    answers = connect(threads=2).post("/predict", json={"texts": texts}).json()
    assert [answer["text"] for answer in answers] == texts


@pytest.mark.parametrize("route", ["/predict", "/model/parse"])
def test_half_an_emoji_sent_with_curls_content_type_is_answered(client, route):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = client.post(route, content=rb'{"text": "my savings \ud83d"}', headers=headers)
    assert response.json()["text"] == "my savings \ud83d"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b'{"text": "a"', "not JSON"),
        (b'{"text": "\xff"}', "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b'["a"]', "must be a JSON object"),
        (b"{}", 'either "text"'),
        (b'{"text": "a", "texts": []}', 'either "text"'),
        (b'{"text": NaN}', "'text': Input should be a valid string"),
        (b'{"texts": "a"}', "'texts': Input should be a valid list"),
        (b'{"texts": ["a", null]}', "'texts.1'"),
        (b'{"text": "a", "top": 21}', "less than or equal to 20"),
        (b'{"text": "a", "top": true}', "'top'"),
        (b'{"text": "a", "tpo": 1}', "'tpo'"),
        (rb'{"text": "a", "\ud83d": 1}', "Field"),
        pytest.param(json.dumps({"texts": ["a"] * 1001}), "at most 1000 items", id="many"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(client, body, cause):
    response = client.post("/predict", content=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


@pytest.mark.parametrize("route", ["/predict", "/model/parse"])
def test_the_body_limit_holds_whether_or_not_a_length_is_declared(client, route):
    largest = b'{"text": "a"}'.ljust(1024 * 1024)
    assert client.post(route, content=largest).status_code == 200
    for body in (largest + b" ", iter([largest, b" "])):
        response = client.post(route, content=body)
        assert response.status_code == 413
        assert "1,048,576 bytes" in response.json()["detail"]


def test_a_full_queue_says_when_to_come_back(client, monkeypatch):
    monkeypatch.setattr(scheduling, "MAX_WAITING", 2)
    response = client.post("/predict", json={"texts": ["a", "b", "c"]})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert client.post("/predict", json={"texts": ["a", "b"]}).status_code == 200


def test_health_and_model_information(client, model):
    assert client.get("/health").json() == {"status": "ok"}
    about = client.get("/model").json()
    assert about.items() >= model.summary().items()
    assert (about["intent_names"], about["reload_error"]) == (["balance", "card", "weather"], None)


@pytest.mark.parametrize("route", ["/health", "/", "/version", "/model", "/metrics", "/status"])
def test_head_is_answered_like_get_and_needs_the_same_token(connect, route):
    client = connect(token="s3cret")
    assert client.head(f"{route}?token=s3cret").status_code == 200
    assert client.head(route).status_code == client.get(route).status_code
    assert "head" not in client.get("/openapi.json").json()["paths"]["/health"]


def test_metrics_count_decisions_scores_and_latency(client, model):
    texts = [tiny.TRAIN[0][0], tiny.TRAIN[1][0], "xylophone vortex", ""]
    client.post("/predict", json={"texts": texts})
    client.post("/predict", json={})
    client.get("/a-clients-own-words")
    seen = samples(client)
    decisions = {
        key[1]: count for key, count in seen.items() if key[0] == "inscope_decisions_total" and count
    }
    assert decisions == {"in_scope": 2, "low_score": 1, "blank": 1}
    answered = [p.intent for p in model.predict_many(texts)]
    assert [seen["inscope_intents_total", name] for name in model.intents] == list(
        map(answered.count, model.intents)
    )
    assert (seen["inscope_threshold",], seen["inscope_false_reject_budget",]) == (model.threshold, 0.05)
    assert seen["inscope_score_count",] == 3
    assert seen["inscope_score_sum",] == pytest.approx(sum(p.score for p in model.predict_many(texts[:3])))
    requests = {key[1:]: count for key, count in seen.items() if key[0] == "inscope_request_seconds_count"}
    assert requests == {("/predict", "200"): 1, ("/predict", "422"): 1, ("other", "404"): 1}
