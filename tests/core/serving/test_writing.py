"""Events and `forget` over HTTP: who may, how much, and what the lists then say."""

import os
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from helpers import start_process

from tastebridge.core import TastebridgeError, serve, set_filters
from tastebridge.core.serving import writing
from tastebridge.core.serving.schemas import MAX_EVENTS

EVENTS, LISTS = "/deployments/music/events", "/deployments/music/recommendations"
WRITER, READER = ({"Authorization": f"Bearer {token}"} for token in ("may-write", "may-read"))
WITH_WRITING = os.environ | {"TASTEBRIDGE_WRITE_TOKEN": "may-write"}


@pytest.fixture
def client(client_of, project):
    return client_of(project, write_token="may-write")


def send(client, events, **more):
    return client.post(EVENTS, json={"events": events, **more}, headers=WRITER)


def listed(client, user, n=50):
    return [row["item"] for row in client.get(LISTS, params={"user": user, "n": n}).json()["items"]]


def stored(project):
    return sum(project.event_summary("music")["events"])


def test_every_server_on_the_store_uses_an_event(client, client_of, project):
    other, best = client_of(project), listed(client, "u50")[0]
    events = [{"id": 1, "user": "u50", "item": best, "rating": 5}, {"user": "Zoe", "item": "hit", "rating": 5}]
    answer = send(client, events).json()
    assert answer == {"deployment": "music", "version": 1, "added": 2, "duplicates": 0, "forgotten": 0}
    assert send(client, events[:1]).json()["duplicates"] == 1
    for server in (client, other):
        server.models.follow_events()
        assert (
            best not in listed(server, "u50") and "hit" in listed(server, "u50") and "hit" not in listed(server, "Zoe")
        )
        assert listed(server, "u50") == project.load("music").recommend("u50", 50)["item"]
    for kind, name in (("users", "Zoe"), ("items", "hit")):
        assert client.get(f"/deployments/music/{kind}", params={"search": name}).json()["matches"][0]["id"] == name


def test_events_hold_through_new_filters_a_new_version_and_a_rollback(client, project):
    send(client, [{"user": "Zoe", "item": item} for item in ("t1", "hit", "recalled")])
    client.models.follow_events()
    set_filters(project, "music", deny=["t0", "recalled"])
    client.models.refresh()
    assert {"hit", "recalled"} & set(listed(client, "u50")) == {"hit"}
    spec = {"target": {"data": {"user": ["a", "b", "b"], "item": ["t1", "t1", "t2"], "rating": [1, 5, 3]}}}
    for change in (
        lambda: project.fit("music", spec, "bias", kind="deploy"),
        lambda: project.store.models.roll_back("music"),
    ):
        change()
        client.models.refresh()
        assert "t2" in listed(client, "Zoe") and {"t1", "hit"}.isdisjoint(listed(client, "Zoe"))


def test_a_server_drops_events_that_are_pruned(client, project):
    send(client, [{"user": "Zoe", "item": "t1"}])
    client.models.follow_events()
    project.export_events("music", "old.csv", prune=True)
    send(client, [{"user": "Zoe", "item": "t2"}])
    client.models.follow_events()
    assert {"t1", "t2"} & set(listed(client, "Zoe")) == {"t1"}


def test_forget_is_done_when_it_answers(client):
    send(client, [{"user": "u50", "item": "t1"}])
    client.models.follow_events()
    answer = client.post("/forget", json={"users": ["u50", "U51"]}, headers=WRITER).json()
    assert answer == {"versions": 3, "events": 1, "unknown": ["U51"]}
    assert listed(client, "u50") == listed(client, "nobody")
    assert client.get("/deployments/music/users", params={"search": "u50"}).json()["matches"] == []
    assert "" not in [row["id"] for row in client.get("/deployments/music/users?n=1000").json()["matches"]]
    assert b"u50" not in Path("tastebridge.db").read_bytes()
    assert send(client, [{"user": "u50", "item": "t1"}]).json()["forgotten"] == 1


@pytest.mark.parametrize("path", [EVENTS, f"{EVENTS}/", "/forget"])
@pytest.mark.parametrize("token", [None, "may-read"])
def test_only_the_write_token_writes(client_of, project, path, token):
    body = {"users": ["u50"]} if path == "/forget" else {"events": [{"user": "u50", "item": "t1"}]}
    closed, open_ = client_of(project, token=token), client_of(project, token=token, write_token="may-write")
    for headers in ({}, READER, WRITER):
        refusal = closed.post(path, json=body, headers=headers)
        assert refusal.status_code == 403 and "TASTEBRIDGE_WRITE_TOKEN" in refusal.text
    assert [open_.post(path, json=body, headers=headers).status_code for headers in ({}, READER)] == [401, 403]
    assert not stored(project) and "u50" in project.load("music").labels.users
    assert open_.post(path, json=body, headers=WRITER).status_code == 200
    assert open_.get(LISTS, params={"user": "u1"}, headers=WRITER).status_code == (401 if token else 200)


@pytest.mark.parametrize(("write_token", "message"), [("same", "must differ"), (" ", "is empty")])
def test_an_unsafe_write_token_stops_the_start(project, monkeypatch, write_token, message):
    monkeypatch.setenv("TASTEBRIDGE_TOKEN", "same")
    monkeypatch.setenv("TASTEBRIDGE_WRITE_TOKEN", write_token)
    with pytest.raises(TastebridgeError, match=message):
        serve(project, port=0)


def test_a_batch_past_its_limit_is_413_and_a_wrong_one_422(client, project):
    event = {"user": "u1", "item": "t1"}
    assert send(client, [event] * (MAX_EVENTS + 1)).status_code == 413
    assert client.post("/forget", json={"users": ["u1"] * 1001}, headers=WRITER).status_code == 413
    for wrong in ({"rating": 99}, {"rating": True}, {"stars": 5}, {"time": "soon"}, {"domain": "films"}):
        assert send(client, [event, event | wrong]).status_code == 422
    assert client.post("/deployments/none/events", json={"events": []}, headers=WRITER).status_code == 404
    assert send(client, []).json()["added"] == 0 == stored(project)


def test_past_the_rate_it_is_429(client_of, project, monkeypatch):
    monkeypatch.setattr(writing, "EVENTS_PER_SECOND", 10)
    now = [0.0]
    monkeypatch.setattr(writing, "monotonic", lambda: now[0])
    client, batch = client_of(project, write_token="may-write"), [{"user": "u1", "item": "t1"}] * 6
    first, second = send(client, batch), send(client, batch)
    assert (first.status_code, second.status_code, second.headers["Retry-After"]) == (200, 429, "1")
    now[0] += 1
    assert send(client, batch).status_code == 200 and stored(project) == 12


def test_a_full_disk_is_503_and_leaves_nothing_half_written(client, project, monkeypatch):
    connect, size = sqlite3.connect, Path("tastebridge.db").stat().st_size

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA max_page_count = {size // 4096 + 3}")
        return connection

    batch = [{"id": f"e{k}", "user": f"user {k}", "item": "t1"} for k in range(2000)]
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        refusal = send(client, batch)
        assert refusal.status_code == 503 and "disk is full" in refusal.text and "tastebridge.db" not in refusal.text
        assert listed(client, "u50") and not stored(project)
    assert send(client, batch).json()["added"] == 2000


def test_a_locked_store_keeps_no_list_waiting_and_bounds_the_writers(project, serving):
    before = "from tastebridge.core.serving import writing; writing.MAX_WAITING_BATCHES = 2; "
    with serving(env=WITH_WRITING, before=before) as address, ThreadPoolExecutor(3) as pool:
        client = httpx.Client(base_url=address, timeout=60)
        with project.store.database.writing() as database:
            database.execute("DELETE FROM cache")
            sending = [pool.submit(send, client, [{"user": f"new {k}", "item": "t1"}]) for k in range(3)]
            while not any(each.done() for each in sending):
                assert listed(client, "u50")
        assert sorted(each.result().status_code for each in sending) == [200, 200, 429]
    assert stored(project) == 2


def test_what_was_acknowledged_survives_a_kill(project):
    acknowledged = []
    with start_process("serve", "--port", 0, env=WITH_WRITING) as server, ThreadPoolExecutor(4) as pool:
        address = next(found[1] for line in server.stderr if (found := re.search(r"Ready at (\S+)/", line)))

        def keep_sending(sender):
            with httpx.Client(base_url=address) as client, pytest.raises(httpx.TransportError):
                for batch in range(10**6):
                    events = [{"user": f"{sender}-{batch}", "item": f"t{k}"} for k in range(20)]
                    assert send(client, events).status_code == 200
                    acknowledged.append(events[0]["user"])

        sending = [pool.submit(keep_sending, sender) for sender in range(4)]
        while len(acknowledged) < 40 and not any(each.done() for each in sending):
            time.sleep(0.01)
        server.kill()
        for each in sending:
            each.result()
    users = project.store.events.all("music").records.users.cells()
    assert set(acknowledged) <= set(users) and {users.count(user) for user in users} == {20}
