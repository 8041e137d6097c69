import contextlib
import http.client
import json
import re
import sqlite3
import time
from pathlib import Path

from helpers import cross_domain
from helpers.children import Child

NAMES = [f"live{number}" for number in range(8)]


def get(port, path):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200
        return json.load(response)


def list_lengths(port):
    names = [each["deployment"] for each in get(port, "/deployments")]
    return [len(get(port, f"/deployments/{name}/recommendations?user=u30&n=3")["items"]) for name in names]


def test_eight_writers_share_a_new_store_with_a_server(cli):
    cross_domain(40, 20).write()
    deployments = {name: {"dataset": "shop", "model": "bias"} for name in NAMES}
    registry = {"datasets": {"shop": {"target": "target.csv"}}, "deployments": deployments}
    Path("registry.yaml").write_text(json.dumps(registry))
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Child(["serve", "--port", 0]))
        ready = server.wait_until(lambda: re.search(r"Ready at http://127\.0\.0\.1:(\d+)/", server.output))
        port, fit = int(ready[1]), ["fit", "contested", "--dataset", "shop", "--method", "bias"]
        writers = [stack.enter_context(Child(["deploy", name], fit, ["deploy", name])) for name in NAMES]
        while any(writer.process.is_alive() for writer in writers):
            list_lengths(port)
            cli("runs")
            time.sleep(0.1)
        assert [writer.finish()[0] for writer in writers] == [0] * 8
        server.wait_until(lambda: [each["version"] for each in get(port, "/deployments")] == [2] * 8)
        assert list_lengths(port) == [3] * 8
        assert "ERROR" not in server.output

    assert [run["status"] for run in cli.rows("runs")] == ["done"] * 24
    versions = cli.rows("deploy", "contested", "--list")
    assert [(row["version"], row["current"]) for row in versions] == [(number, number == 8) for number in range(1, 9)]
    with contextlib.closing(sqlite3.connect("tastebridge.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
