"""`only` and `contexts` over HTTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import inscope

TEXTS = ["voucher ribbon", "career salary", "parcel courier today, and invoice charge today"]
LIMITS = [{}, {"contexts": []}, {"contexts": ["pay"]}, {"only": ["billing"]}, {"only": []}, {"only": None}]


def test_concurrent_callers_each_get_the_librarys_answer_under_their_own_limits(connect, contextual):
    client, model = connect(contextual), inscope.load(contextual)
    with ThreadPoolExecutor(len(LIMITS)) as pool:
        answers = pool.map(
            lambda limits: client.post("/predict", json={"texts": TEXTS, **limits}).json(), LIMITS
        )
    for limits, answer in zip(LIMITS, answers, strict=True):
        assert answer == [each.to_dict() for each in model.predict_many(TEXTS, **limits)]
    assert client.get("/model").json()["contexts"] == ["Swap", "member", "pay"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"text": "a", "only": ["biling"]}, "Choose from: agree, apply, billing"),
        ({"texts": [], "only": ["biling"]}, "Unknown intent 'biling'"),
        ({"text": "a", "contexts": "pay"}, "'contexts'"),
    ],
)
def test_bad_limits_are_refused(connect, contextual, body, cause):
    response = connect(contextual).post("/predict", json=body)
    assert response.status_code == 422 and cause in response.json()["detail"]
