import pytest

TOKEN = "s3cret-token"
GUARDED = [
    ("POST", "/predict"),
    ("POST", "/model/parse"),
    ("GET", "/status"),
    ("GET", "/model"),
    ("GET", "/metrics"),
]


@pytest.fixture
def client(connect):
    return connect(token=TOKEN)


@pytest.mark.parametrize(("method", "route"), GUARDED)
def test_the_token_is_taken_from_header_or_query(client, method, route):
    def status(**options):
        return client.request(method, route, json={"text": "my savings"}, **options).status_code

    assert status(headers={"Authorization": f"Bearer {TOKEN}"}) == 200
    assert status(headers={"Authorization": f"bearer {TOKEN}"}) == 200
    assert status(params={"token": TOKEN}) == 200
    assert status() == 401
    assert status(headers={"Authorization": f"Basic {TOKEN}"}) == 401
    assert status(headers={"Authorization": b"Bearer \xe9"}) == 401
    for wrong in ("", TOKEN[:-1], TOKEN + "x", TOKEN.upper(), "é"):
        assert status(params={"token": wrong}) == 401


def test_every_other_route_is_meant_to_be_open(client):
    paths = {route.path for route in client.app.routes} - {route for _, route in GUARDED}
    assert paths == {"/", "/docs", "/health", "/openapi.json", "/version"}
    assert {client.get(path).status_code for path in paths} == {200}


@pytest.mark.parametrize(
    ("token", "status"), [('"123"', 200), ("123", 200), ("null", 401), (r'"\ud83d"', 401)]
)
def test_rasas_token_is_in_the_body(connect, token, status):
    body = f'{{"text": "/restart", "token": {token}}}'
    assert connect(token="123").post("/model/parse", content=body).status_code == status


def test_a_refusal_does_not_echo_the_token(client):
    response = client.post("/model/parse", json={"token": TOKEN})
    assert (response.status_code, response.json()) == (422, {"detail": "Field 'text': Field required."})
