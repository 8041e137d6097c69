import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from helpers import cross_domain

from tastebridge.core import Project, set_filters
from tastebridge.core.serving import live

LISTS = "/deployments/music/recommendations"


def deploy(project, method, name="music"):
    return project.fit(name, cross_domain().spec(), method, kind="deploy")


def served_version(client):
    client.models.refresh()
    return client.get(f"{LISTS}?user=u1").json()["version"]


def test_under_load_versions_change_and_no_request_fails(project, serving):
    seen, done = [], threading.Event()

    def ask(address, explain):
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
            while not done.is_set():
                response = client.get(LISTS, params={"user": "u1", "explain": explain})
                assert response.status_code == 200
                seen.append((response.json()["version"], [row["item"] for row in response.json()["items"]]))

    def wait_for(version):
        start, deadline = len(seen), time.monotonic() + 60
        while [each for each, _ in seen[start:]].count(version) < 20:
            assert time.monotonic() < deadline and not any(asker.done() and asker.result() for asker in askers)
            time.sleep(0.02)

    with serving("music") as address, ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(ask, address, explain) for explain in (False, False, False, True)]
        try:
            wait_for(1)
            deploy(project, "popular")
            wait_for(2)
            project.store.models.roll_back("music")
            wait_for(1)
        finally:
            done.set()
        for asker in askers:
            asker.result()
    expected = {version: project.load(f"music@{version}").recommend("u1")["item"] for version in (1, 2)}
    assert expected[1] != expected[2] and all(items == expected[version] for version, items in seen)


def test_no_kernel_is_compiled_or_loaded_once_it_is_ready(project, serving):
    """The server's `/health` is made to tell how many kernels are ready to run."""
    counting = """
import gc, numba
from tastebridge.core.serving import app
def count():
    return sum(len(each.overloads) for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher)
respond = app.json_response
app.json_response = lambda body, *rest: respond(count() if body == {"status": "ready"} else body, *rest)
"""
    with serving(before=counting) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        ready = client.get("/health").json()
        for name, item in (("music", "s1"), ("music", "t1"), ("hotels", "h1")):
            for whom in ({"user": "u0"}, {"user": "x"}, {"users": ["u0", "u50"]}, {"history": [{"item": item}]}):
                for options in ({}, {"explain": True, "deny": ["t1"], "n": 1}):
                    client.post(f"/deployments/{name}/recommendations", json=whom | options).raise_for_status()
            pairs = [{"user": "u1", "item": item}]
            client.post(f"/deployments/{name}/predictions", json={"pairs": pairs}).raise_for_status()
        assert client.get("/health").json() == ready > 0


def test_a_version_that_cannot_be_loaded_leaves_the_old_one_serving(project, client_of, monkeypatch):
    client = client_of(project)
    deploy(project, "bias")
    deploy(project, "bias", name="new")
    artifact = project.store.models.find("music").artifact
    with sqlite3.connect("tastebridge.db") as connection:
        connection.execute("UPDATE chunks SET artifact = -artifact WHERE artifact = ?", [artifact])
    monkeypatch.setattr(live, "RETRY_SECONDS", 0)
    assert served_version(client) == 1 and client.get("/deployments/new").status_code == 200
    assert 'tastebridge_failed_version{deployment="music"} 2.0' in client.get("/metrics").text

    with connection:
        connection.execute("UPDATE chunks SET artifact = abs(artifact)")
    connection.close()
    assert served_version(client) == 2 and "tastebridge_failed_version{" not in client.get("/metrics").text


def test_a_new_version_runs_the_plugin_file_as_it_is_now(cli, client_of):
    cli("plugins", "new", "method", "means", "--folder", "mine")
    Path("registry.yaml").write_text("plugins: {files: mine/tastebridge_means.py}")
    deploy(Project(), "means")
    client, file = client_of(Project()), Path("mine/tastebridge_means.py")
    file.write_text(file.read_text().replace("return self.means[items]", "return -self.means[items]"))
    expected = deploy(Project(), "means").recommend("u1")["item"]
    assert served_version(client) == 2
    assert [row["item"] for row in client.get(f"{LISTS}?user=u1").json()["items"]] == expected


def test_serving_goes_on_without_the_store(project, client_of):
    client = client_of(project)
    Path("tastebridge.db").unlink()
    assert served_version(client) == 1


def test_a_server_may_start_before_the_first_deploy(client_of):
    Path("registry.yaml").write_text("deployments: {music: {dataset: shop}}")
    client = client_of(Project())
    assert client.get("/deployments").json() == []
    deploy(Project(), {"method": "bias"})
    assert served_version(client) == 1


def test_names_choose_what_is_served(project, client_of):
    assert [each["deployment"] for each in client_of(project, "private").get("/deployments").json()] == ["private"]


def test_new_filters_are_served_even_while_the_current_version_cannot_be(project, client_of):
    def offered():
        client.models.refresh()
        return {row["item"] for row in client.get(f"{LISTS}?user=stranger&n=99").json()["items"]}

    client = client_of(project)
    assert "t0" not in offered()
    set_filters(project, "music", allow=["t0", "t1"], deny=None)
    assert offered() == {"t0", "t1"}
    deploy(project, "bias")
    set_filters(project, "music", deny=["t1"])
    with sqlite3.connect("tastebridge.db") as connection:
        connection.execute("DELETE FROM chunks")
    connection.close()
    assert offered() == {"t0"} and served_version(client) == 1


def test_a_deleted_model_is_no_longer_served(project, client_of):
    client = client_of(project, "private")
    project.store.runs.delete([project.store.models.find("private").run])
    client.models.refresh()
    assert client.get("/deployments/private/recommendations?user=u1").status_code == 404
