import asyncio
import json
import re
import threading
from pathlib import Path

import httpx
import jsonschema
import pytest
from helpers import CRITERIA, cross_domain, write_csv

from tastebridge.core import Model, Project

LISTS = "/deployments/music/recommendations"


def bare(rows):
    return [{key: cell for key, cell in row.items() if key not in ("user", "rank")} for row in rows]


@pytest.mark.parametrize("name", ["music", "hotels"])
@pytest.mark.parametrize("user", ["u0", "u50", "a stranger/é&n=1"])
@pytest.mark.parametrize("explain", [False, True])
def test_python_the_command_line_and_http_give_one_list(client, project, cli, name, user, explain):
    expected = list(project.load(name).recommend(user, 7, explain=explain))
    assert len(expected) == 7
    assert cli.rows("recommend", name, "--user", user, "-n", 7, *["--explain"] * explain) == expected
    path, asked = f"/deployments/{name}/recommendations", {"user": user, "n": 7, "explain": explain}
    answer = {"deployment": name, "version": 1, "user": user, "items": bare(expected)}
    assert client.get(path, params=asked).json() == client.post(path, json=asked).json() == answer


def test_a_history_gives_the_same_list_everywhere(client, project, cli):
    history = [{"item": "s1", "rating": 5}, {"item": "s2", "rating": 1}, {"item": "gone", "rating": 2}]
    write_csv("history.csv", [row.values() for row in history], ("item", "rating"))
    items = client.post(LISTS, json={"history": history, "n": 99, "explain": True}).json()["items"]
    assert items == bare(cli.rows("recommend", "music", "--history", "history.csv", "-n", 99, "--explain"))
    assert {row["basis"] for row in items} == {"cold"} and len(items) == 39


def test_predictions_and_weights_are_the_same_everywhere(client, project, cli):
    pairs = [("u1", "h3"), ("nobody", "h3"), ("u1", "nothing"), ("u1", "h3")]
    write_csv("pairs.csv", pairs)
    asked = {"pairs": [{"user": user, "item": item} for user, item in pairs], "explain": True}
    predictions = client.post("/deployments/hotels/predictions", json=asked).json()["predictions"]
    assert predictions == cli.rows("predict", "hotels", "pairs.csv", "--explain")
    (row,) = cli.rows("weights", "hotels", "--user", "u1")
    weights = client.get("/deployments/hotels/weights?user=u1").json()["weights"]
    assert weights == {criterion: row[criterion] for criterion in CRITERIA}
    everyone = client.get("/deployments/hotels/weights").json()["weights"]
    assert list(everyone.values()) == project.load("hotels").population_weights()["weight"]


def test_an_interval_just_short_of_one_is_the_widest_everywhere(client_of, project, cli):
    model, share = project.fit("joint", cross_domain().spec(), "joint"), 0.9999999999999999
    (usual,), (widest,) = (model.predict([("u1", "t1")], interval=each) for each in (0.8, share))
    assert 1 <= widest["low"] < usual["low"] < usual["high"] <= widest["high"] <= 5
    write_csv("pairs.csv", [("u1", "t1")])
    assert cli.rows("predict", "joint", "pairs.csv", "--interval", share) == [widest]
    body = {"pairs": [{"user": "u1", "item": "t1"}], "interval": share}
    response = client_of(project, "joint").post("/deployments/joint/predictions", json=body)
    assert response.json()["predictions"] == [widest]


def test_a_batch_has_a_list_for_each_user_in_order_even_an_empty_one(client, project):
    rated = next(row["item"] for row in project.load("music").recommend("u0", 40) if not_offered(client, row["item"]))
    lists = client.post(LISTS, json={"users": ["u0", "u50", 7, "u0"], "allow": [rated]}).json()["lists"]
    assert [(each["user"], len(each["items"])) for each in lists] == [("u0", 1), ("u50", 0), ("7", 1), ("u0", 1)]
    assert client.post(LISTS, json={"users": []}).json()["lists"] == []


def not_offered(client, item):
    return not client.get(LISTS, params={"user": "u50", "allow": item}).json()["items"]


def test_a_requests_filters_only_narrow_the_deployments(client):
    items = client.get(LISTS, params={"user": "u0", "allow": ["t0", "t1", "t2"], "deny": "t2"}).json()["items"]
    assert [row["item"] for row in items] == ["t1"]
    assert client.post(LISTS, json={"user": "u0", "allow": []}).json()["items"] == []


def test_lists_asked_for_together_share_a_call_and_equal_those_asked_for_alone(client_of, project, monkeypatch):
    monkeypatch.setattr("tastebridge.core.serving.live.QUICK_SECONDS", float("inf"))
    client = client_of(project, "music")
    queries = [{"user": f"u{row % 130}", "n": 3 + row % 2} for row in range(0, 300, 7)] * 2
    queries += [{"user": "u0", "n": 3, "deny": client.get(LISTS, params=queries[0]).json()["items"][0]["item"]}]
    alone = [client.get(LISTS, params=query).json() for query in queries]

    async def together():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(client.app), base_url=client.base_url) as each:
            return await asyncio.gather(*(each.get(LISTS, params=query) for query in queries))

    calls, ask = [], Model.ask
    monkeypatch.setattr(Model, "ask", lambda *given, **named: calls.append(1) or ask(*given, **named))
    assert [response.json() for response in asyncio.run(together())] == alone
    assert len(calls) == 3


@pytest.mark.parametrize("name", ["music", "hotels"])
def test_the_fast_path_answers_as_the_ordinary_route_does(client_of, project, monkeypatch, name):
    monkeypatch.setattr("tastebridge.core.serving.live.QUICK_SECONDS", float("inf"))
    client, path = client_of(project, name), f"/deployments/{name}/recommendations"
    queries = [{"user": "u1"}, {"user": 7, "n": "3"}, {"user": " u2 ", "explain": False}, {"user": " "}]
    queries += [{"user": "u1", "allow": ["t1", "t2", "h1", "h2"], "deny": ["t2", "h2"]}]

    def responses():
        sent = [client.get(path, params=query) for query in queries] + [client.post(path, json=q) for q in queries]
        return [(response.status_code, response.content) for response in sent]

    with monkeypatch.context() as patch:
        patch.setattr("tastebridge.core.serving.responses.RequestPool.respond", lambda *_: pytest.fail("slow path"))
        fast = responses()
    monkeypatch.setattr("tastebridge.core.serving.fast_path._MAX_N", 0)
    assert responses() == fast


RULED = [
    ("music/recommendations", {"user": "u1", "diversity": 0.5}),
    ("music/recommendations", {"user": "u1", "by": "rating", "n": 3}),
    ("music/recommendations", {"user": "u1", "where": ["colour=red"]}),
    ("music/similar", {"item": "t1", "deny": ["t2"], "diversity": 0.2}),
    ("music/similar", {"item": "nothing"}),
    ("hotels/recommendations", {"prefer": ["service=1"]}),
    ("hotels/recommendations", {"user": "u1", "prefer": {"service": 1}}),
]


def test_rules_and_similar_items_get_the_ordinary_routes_answers_and_errors(client_of, project, monkeypatch):
    monkeypatch.setattr("tastebridge.core.serving.fast_path._MAX_SECONDS_ON_LOOP", float("inf"))
    client = client_of(project)

    def responses():
        sent = [client.get(f"/deployments/{path}", params=query) for path, query in RULED]
        sent += [client.post(f"/deployments/{path}", json=query) for path, query in RULED]
        return [(response.status_code, response.content) for response in sent]

    on_threads, on_the_loop = responses(), responses()
    assert [status for status, _ in on_threads].count(200) == 8
    monkeypatch.setattr("tastebridge.core.serving.fast_path._MAX_N", 0)
    assert on_threads == on_the_loop == responses()


def test_a_rule_stays_off_the_event_loop_unless_it_was_quick_the_last_time(client_of, project, monkeypatch):
    client, ask, on_thread = client_of(project, "music"), Model.ask, []

    def noting_the_thread(*given):
        on_thread.append(threading.current_thread().name.startswith("tastebridge-request"))
        return ask(*given)

    monkeypatch.setattr(Model, "ask", noting_the_thread)
    for diversity, limit in [(0.1, 1e9), (0.1, 1e9), (0.2, 1e9), (0.1, -1), (0.1, -1), (0.2, 1e9)]:
        monkeypatch.setattr("tastebridge.core.serving.fast_path._MAX_SECONDS_ON_LOOP", limit)
        assert client.get(LISTS, params={"user": f"u{len(on_thread)}", "diversity": diversity}).status_code == 200
    assert on_thread == [True, False, True, False, True, False]


def test_a_deployment_may_be_called_recommendations(client_of, project, monkeypatch):
    monkeypatch.setattr("tastebridge.core.serving.live.QUICK_SECONDS", float("inf"))
    project.fit("recommendations", cross_domain().spec(), "bias")
    client = client_of(project, "recommendations")
    assert client.get("/deployments/recommendations?user=u1").json()["method"] == "bias"


def test_deployments_users_and_items_can_be_looked_up(client):
    hotels, music = client.get("/deployments").json()
    assert hotels["criteria"] == list(CRITERIA) and client.get("/deployments/music").json() == music
    source = {"name": "source", "users": 120, "items": 40, "scale": [1, 5], "criteria": []}
    assert source.items() <= music["domains"][1].items()

    def found(query):
        return [match["id"] for match in client.get(f"/deployments/music/{query}").json()["matches"]]

    assert found("users?search=U11&n=2") == ["u11", "u110"]
    assert found("items?search=album+39") == ["t39"]
    assert found("items?search=s39&domain=source") == ["s39"]


@pytest.mark.parametrize("history", [[], [{"item": "nothing"}]])
def test_a_history_that_says_nothing_gets_the_fallback(client, history):
    path = "/deployments/music/recommendations"
    assert client.post(path, json={"history": history}).json()["items"] == client.get(f"{path}?user=x").json()["items"]


def test_openapi_describes_what_is_sent_and_received(client_of, project):
    client = client_of(project, write_token="writes")
    client.headers["Authorization"] = "Bearer writes"
    document = client.get("/openapi.json").json()

    def check(instance, content):
        jsonschema.validate(instance, content["application/json"]["schema"] | {"components": document["components"]})

    assert document["paths"]["/deployments/{name}/recommendations"]["get"]["operationId"] == "recommend_to_user"
    assert "HTTPValidationError" not in document["components"]["schemas"]
    bodies = {
        "recommendations": {"users": ["u1"], "explain": True},
        "predictions": {"pairs": [{"user": "u1", "item": "x"}]},
        "similar": {"item": "t1"},
        "events": {"events": [{"user": "u1", "item": "h1", "criteria": {"value": 3}, "rating": 3}]},
        "forget": {"users": ["u2"]},
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items() if path != "/metrics" else ():
            required = [each["name"] for each in operation.get("parameters", ()) if each["required"]]
            needed = {
                name: ("h1" if path.endswith("criteria") else "t1") if name == "item" else "u1" for name in required
            }
            served = "music" if path.endswith(("similar", "audience", "vectors")) else "hotels"
            body = bodies[path.rpartition("/")[2]] if method == "post" else None
            needed.pop("name", None)
            needed |= {"user": "u1"} if method == "get" and path.endswith("recommendations") else {}
            response = client.request(method, path.format(name=served), params=needed, json=body)
            assert response.status_code == 200
            check(response.json(), operation["responses"]["200"]["content"])
            if body:
                check(body, operation["requestBody"]["content"])


def test_the_page_on_http_lists_every_route_and_its_examples_work(client_of, client, cli):
    page = (Path(__file__).parents[3] / "docs" / "http.md").read_text()
    paths = client.get("/openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"`(GET|POST) (\S+)`", page)) == routes | {("GET", "/openapi.json")}
    cli("fit", "music", "--source", "demo:books", "--target", "demo:music", "--method", "emcdr")
    demo = client_of(Project(), "music")
    for body in page.partition("```json\n")[2].partition("\n```")[0].splitlines():
        route = "predictions" if "pairs" in json.loads(body) else "recommendations"
        response = demo.post(f"/deployments/music/{route}", content=body)
        assert response.status_code == 200 and '"cold"' in response.text


def test_metrics_count_requests_and_take_no_labels_from_them(client_of, project):
    client = client_of(project, "music")
    for path in (f"{LISTS}?user=u1", f"{LISTS}?user=u2", LISTS, "/deployments/secret/users", "/secret"):
        client.get(path)
    text = client.get("/metrics").text
    assert 'tastebridge_request_seconds_count{deployment="music",route="recommend_to_user",status="200"} 2.0' in text
    assert 'tastebridge_request_seconds_count{deployment="music",route="recommend_to_user",status="422"} 1.0' in text
    assert 'tastebridge_version{deployment="music"} 1.0' in text and "secret" not in text
