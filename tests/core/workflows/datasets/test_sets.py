"""Downloads from a server of the test's own, of generated files."""

import functools
import hashlib
import http.server
import re
import threading
from pathlib import Path

import pytest
import yaml

from tastebridge.core.workflows.datasets import sets

TEXT = b"u1\ti1\t5\n"


@pytest.fixture
def served(monkeypatch):
    """The file behind the one listed set, `toy`."""
    file = Path("server/owner/repository/abc/in/there.dat")
    file.parent.mkdir(parents=True)
    file.write_bytes(TEXT)
    pinned = {"part/ratings.dat": {"path": "in/there.dat", "sha256": hashlib.sha256(TEXT).hexdigest()}}
    toy = {"content": "Toys", "credit": "Someone", "terms": "Free", "repository": "owner/repository", "commit": "abc"}
    Path("sets.yaml").write_text(yaml.safe_dump({"toy": toy | {"files": pinned}}))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="server")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setattr(sets, "LISTING", Path("sets.yaml"))
        monkeypatch.setattr(sets, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield file
        server.shutdown()


def test_every_set_is_pinned_and_credited(cli):
    assert all(row["credit"] and row["terms"] for row in cli.rows("datasets"))
    listed = sets.public_sets().values()
    pins = [f"{each.commit} {file.sha256}" for each in listed for file in each.files.values()]
    assert len(pins) == 21
    assert all(re.fullmatch("[0-9a-f]{40} [0-9a-f]{64}", pin) for pin in pins)


@pytest.mark.parametrize(("name", "licence"), [("douban", "GPL-3.0"), ("amazon", "MIT")])
def test_a_repositorys_licence_is_named_and_not_taken_for_the_datas(name, licence):
    assert f"{licence}, which may not cover the data" in sets.public_sets()[name].terms


def test_a_set_is_downloaded_once_with_its_terms_shown(cli, served):
    assert "toy. Credit: Someone. Terms: Free." in cli("datasets", "get", "toy").stderr
    assert Path("data/toy/part/ratings.dat").read_bytes() == TEXT
    served.unlink()
    assert cli.rows("datasets", "get")[0]["status"] == "present"
    assert cli.rows("datasets", "get", "--from", "data", "--to", "copy")[0]["status"] == "copied"
    assert Path("copy/toy/part/ratings.dat").read_bytes() == TEXT


def test_a_mirror_takes_the_hosts_place(cli, served):
    Path("server/mirror").mkdir()
    Path("server/owner").rename("server/mirror/owner")
    assert "404" in cli.error("datasets", "get")
    assert cli.rows("datasets", "get", "--mirror", f"{sets.HOST}/mirror/")[0]["status"] == "downloaded"


def test_a_changed_file_is_refused_and_not_kept(cli, served):
    served.write_bytes(b"other")
    assert "is not the published file" in cli.error("datasets", "get")
    assert not [path for path in Path("data").rglob("*") if path.is_file()]


def test_a_users_file_is_never_replaced(cli, served):
    own = Path("data/toy/part/ratings.dat")
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    assert "move it away first" in cli.error("datasets", "get")
    assert "is not the published file" in cli.error("datasets", "get", "--from", "data", "--to", "copy")
    assert own.read_text() == "mine"


def test_mistakes(cli, served):
    assert "did you mean 'toy'" in cli.error("datasets", "get", "toys")
    assert "No such file" in cli.error("datasets", "get", "--from", "server")
