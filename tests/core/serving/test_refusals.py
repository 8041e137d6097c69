import asyncio
import json
import socket
import threading

import httpx
import pytest

from tastebridge.core import Model
from tastebridge.core.serving import access
from tastebridge.core.serving.locality import is_loopback
from tastebridge.core.serving.schemas import MAX_BODY_BYTES

LISTS, PAIRS = "/deployments/music/recommendations", "/deployments/music/predictions"
PAIR = {"user": "u1", "item": "t1"}


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/deployments/musik/recommendations?user=u1", 404, "did you mean 'music'"),
        ("/deployments/recommendations?user=u1", 404, "unknown deployment"),
        ("/recommendations?user=u1", 404, "Not Found"),
        ("/deployments/private", 404, "unknown deployment"),
        (LISTS, 422, "give a `user`"),
        (f"{LISTS}?user=", 422, "at least 1 character"),
        (f"{LISTS}?user=u1&n=0", 422, "n: "),
        (f"{LISTS}?user=u1&n=1001", 422, "1000"),
        (f"{LISTS}?user=u1&user=u2", 422, "given twice"),
        (f"{LISTS}?user=u1&denny=t1", 422, "did you mean 'deny'"),
        ("/deployments/music/users?n=1&n=2", 422, "given twice"),
        ("/deployments/music/users?serch=u", 422, "did you mean 'search'"),
        ("/deployments/music/weights?user=u1", 422, "no criteria"),
        ("/deployments/music/items?domain=sauce", 422, "unknown domain"),
    ],
)
def test_a_mistake_in_an_address_is_named(client, path, status, said):
    response = client.get(path)
    assert response.status_code == status and said in response.json()["detail"]


MISTAKES = [
    (LISTS, {}, "one of user, users and history"),
    (LISTS, {"user": "u1", "users": ["u2"]}, "one of user, users and history"),
    (f"{LISTS}?deny=t1", {"user": "u1"}, "in the JSON body"),
    (LISTS, {"users": ["u1"] * 1001, "n": 1}, "at most 1000"),
    (LISTS, {"users": ["u1"] * 11, "n": 1000}, "limit of 10,000"),
    (LISTS, {"users": list(range(101)), "explain": True}, "100 users"),
    (LISTS, {"user": "u" * 1001}, "at most 1000 characters"),
    (LISTS, {"user": "u1", "deny": "t1"}, "deny: "),
    (LISTS, {"history": [{"item": "s1"}] * 10_001}, "at most 10000"),
    (LISTS, {"history": [{"item": "s1", "rating": 1e300}]}, "outside"),
    (LISTS, {"history": [{"item": "s1", "domain": "moon"}]}, "unknown domain"),
    (PAIRS, {"pairs": [PAIR] * 10_001}, "at most 10000"),
    (PAIRS, {"pairs": [PAIR], "interval": 80}, "interval: "),
    (LISTS, '{"history": [{"item": "s1", "rating": NaN}]}', "not JSON"),
    (LISTS, '{"user": "\\ud800"}', "not JSON"),
    (LISTS, "[" * 100_000, "not JSON"),
    (LISTS, "user=u1", "not JSON"),
    (LISTS, "[]", "JSON object"),
    (LISTS, "", "body: Field required"),
    (PAIRS, "", "body: Field required"),
    (PAIRS, "{", "not JSON"),
    (f"{PAIRS}?explain=1", {"pairs": []}, "in the JSON body"),
    (PAIRS, {"pairs": [PAIR | {"itme": 1}]}, "pairs.0.itme: unknown key"),
    (LISTS, {"user": "u1", "n": 0}, "n: "),
    (LISTS, {"user": None}, "one of user, users and history"),
]


@pytest.mark.parametrize(("path", "body", "said"), MISTAKES, ids=[case[2] for case in MISTAKES])
def test_a_mistake_in_a_body_is_named_briefly(client, path, body, said):
    response = client.post(path, content=body if isinstance(body, str) else json.dumps(body))
    assert response.status_code == 422 and said in response.json()["detail"] and len(response.text) < 400


def test_a_request_at_the_limits_is_answered(client):
    assert len(client.post(LISTS, json={"users": ["u1"] * 1000}).json()["lists"]) == 1000
    assert len(client.post(PAIRS, json={"pairs": [PAIR] * 10_000}).json()["predictions"]) == 10_000
    assert client.post(LISTS, content=b'\xef\xbb\xbf{"user": "u1"}'.ljust(MAX_BODY_BYTES)).status_code == 200


@pytest.mark.parametrize("kind", [None, "text/plain", "application/x-www-form-urlencoded", "application/json"])
@pytest.mark.parametrize(("path", "body"), [(LISTS, {"user": 1}), (LISTS, {"users": [1]}), (PAIRS, {"pairs": [PAIR]})])
def test_a_body_is_json_whatever_its_content_type(client, kind, path, body):
    response = client.post(path, content=json.dumps(body), headers={"Content-Type": kind} if kind else {})
    assert response.status_code == 200 and response.json() == client.post(path, json=body).json()


def in_process(client):
    return httpx.AsyncClient(transport=httpx.ASGITransport(client.app), base_url=client.base_url)


def test_a_body_that_is_too_large_or_too_slow_is_cut_off(client, monkeypatch):
    async def endless():
        while True:
            yield b" " * 100_000

    async def stalled():
        yield b"{"
        await asyncio.Event().wait()

    async def status(body):
        async with in_process(client) as each:
            return (await each.post(LISTS, content=body)).status_code

    assert client.post(LISTS, content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert asyncio.run(status(endless())) == 413
    monkeypatch.setattr(access, "BODY_SECONDS", 0.01)
    assert asyncio.run(status(stalled())) == 408


def test_headers_are_limited_but_a_connection_is_not(project, serving):
    with serving("music") as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        for _ in range(3):
            body = b'{"user": "u1"}'.ljust(500_000)
            assert client.post(LISTS, content=body, headers={"Padding": "x" * 63_000}).status_code == 200
        response = client.get("/health", headers={"Padding": "x" * 64_000})
        assert response.status_code == 400 and "64,000 bytes" in response.text


def test_a_long_request_holds_up_no_other_and_the_queue_is_bounded(client, monkeypatch):
    started, finish, predict = threading.Event(), threading.Event(), Model.predict_ids

    def slowly(*given, **named):
        started.set()
        assert finish.wait(30)
        return predict(*given, **named)

    async def statuses():
        async with in_process(client) as each:
            long = asyncio.create_task(each.post(PAIRS, json={"pairs": [PAIR]}))
            await asyncio.to_thread(started.wait, 30)
            responses = [await each.get("/health"), await each.get(f"{LISTS}?user=u1&explain=1")]
            monkeypatch.setattr("tastebridge.core.serving.responses.MAX_WAITING", 1)
            responses.append(await each.post(PAIRS, json={"pairs": []}))
            finish.set()
            responses += [await long, await each.post(PAIRS, json={"pairs": []})]
            return [response.status_code for response in responses]

    monkeypatch.setattr(Model, "predict_ids", slowly)
    assert asyncio.run(statuses()) == [200, 200, 503, 200, 200]


def test_a_token_guards_everything_that_comes_from_a_model(client_of, project):
    client = client_of(project, "music", token="sesame")
    for path in (f"{LISTS}?user=u1", "/deployments", "/deployments/music/users", "/metrics"):
        for given in ("", "sesame", "Bearer", "Bearer sesam", "Basic sesame", "Bearer é".encode()):
            assert client.get(path, headers={"Authorization": given}).status_code == 401
        assert client.get(path, headers={"Authorization": "bearer sesame", "Host": "shop.example"}).status_code == 200
    for body in ('{"user": "u1"}', "not JSON"):
        assert client.post(LISTS, content=body).status_code == client.post(PAIRS, content=body).status_code == 401
    for path in access.OPEN_PATHS:
        assert (response := client.get(path)).status_code == 200 and "music" not in response.text
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        assert all(("security" in each) == (path not in access.OPEN_PATHS) for each in operations.values())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example:8000"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_other_sites_are_refused(client, headers, status):
    assert client.post(LISTS, json={"user": "u1"}, headers=headers).status_code == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "shop.example"])
def test_any_host_but_loopback_needs_a_token(cli, project, monkeypatch, host):
    monkeypatch.delenv("TASTEBRIDGE_TOKEN", raising=False)
    monkeypatch.setattr("tastebridge.core.serving.start._bound", lambda *_: pytest.fail("it would have listened"))
    assert "set TASTEBRIDGE_TOKEN" in cli.error("serve", "--host", host)


@pytest.mark.parametrize("token", ["", " ", "\t\n"])
def test_an_empty_token_is_refused(cli, project, monkeypatch, token):
    monkeypatch.setenv("TASTEBRIDGE_TOKEN", token)
    monkeypatch.setattr("tastebridge.core.serving.start._bound", lambda *_: pytest.fail("it would have listened"))
    assert "TASTEBRIDGE_TOKEN is empty" in cli.error("serve")


def test_loopback_is_known_by_its_spelling():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "127.8.0.1", "::1"]))


def test_a_server_that_cannot_start_says_why(cli, project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on 127.0.0.1" in cli.error("serve", "--port", taken.getsockname()[1])
    assert "did you mean 'music'" in cli.error("serve", "musik", "--port", 0)
    assert "name alone" in cli.error("serve", "music@1", "--port", 0)
    assert "holds no deployment" in cli.error("serve", "--store", "empty.db", "--port", 0)
