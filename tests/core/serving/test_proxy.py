"""The files of examples/server: the proxy in a real nginx on loopback, the service, and the image's command."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest
from helpers.pages import DOCS
from playwright.sync_api import expect

EXAMPLES = DOCS.parent / "examples/server"
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
WITH_TOKEN = {"TASTEBRIDGE_TOKEN": "sesame"}
BEARER = {"Authorization": "Bearer sesame"}
LISTS = "deployments/music/recommendations"


@contextlib.contextmanager
def proxying(upstream):
    """The example as it is, but for its two ports. Gives the address of its prefix."""
    if not NGINX:
        pytest.skip("needs nginx on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    example = (EXAMPLES / "nginx.conf").read_text()
    example = example.replace(":8080;", f":{port};").replace("127.0.0.1:8000", upstream.removeprefix("http://"))
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders}\n{example} }}"
    Path("nginx.conf").write_text(settings)
    with subprocess.Popen([NGINX, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            while not Path("pid").exists():  # It is written once the port is open.
                assert nginx.poll() is None
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}/recommend/"
        finally:
            nginx.terminate()


def test_routes_redirects_and_the_schema_keep_the_prefix(project, serving):
    with (
        serving(env=os.environ | WITH_TOKEN) as address,
        proxying(address) as prefix,
        httpx.Client(base_url=prefix, headers=BEARER, follow_redirects=True, timeout=60, trust_env=False) as client,
    ):
        expected = project.load("music").recommend("u30")["item"]
        answers = {
            f"{LISTS}?user=u30": client.get(f"{LISTS}?user=u30"),
            f"{LISTS}?user=u30&deny=%C3%A9%26": client.get(f"{LISTS}/?user=u30&deny=%C3%A9%26"),
            LISTS: client.post(f"{LISTS}/", json={"user": "u30", "deny": ["x" * 1000] * 900}),
        }
        for path, answer in answers.items():
            assert (answer.url, [row["item"] for row in answer.json()["items"]]) == (prefix + path, expected)
        assert client.get(prefix.removesuffix("/")).url == prefix
        assert client.get(LISTS, params={"user": "u30", "deny": ["x" * 1000] * 50}).status_code == 200
        assert client.get(f"{LISTS}?user=u30", headers={"Authorization": "Bearer guess"}).status_code == 401
        assert client.get("no/such/route/").status_code == 404
        (server,) = client.get("openapi.json").json()["servers"]
        assert urljoin(f"{prefix}openapi.json", server["url"]) == prefix


def test_a_server_without_a_token_gives_the_proxy_nothing(project, serving):
    with serving() as address, proxying(address) as prefix:
        for headers in ({}, {"Host": "localhost"}):
            assert httpx.get(f"{prefix}{LISTS}?user=u30", headers=headers, trust_env=False).status_code == 403


def test_the_page_works_under_the_prefix_and_outlasts_a_502(page, project, serving):
    requested, titles = [], page.locator("#list strong")
    page.on("request", lambda request: requested.append(request.url))
    with contextlib.ExitStack() as proxy:
        with serving("music", env=os.environ | WITH_TOKEN) as address:
            page.goto(prefix := proxy.enter_context(proxying(address)))
            page.get_by_label("token").fill("sesame")
            page.keyboard.press("Enter")
            expect(titles).to_have_text(project.load("music").recommend("u0")["title"])
        expect(page.get_by_role("alert")).to_contain_text("gets no answer from it (502)")
        expect(page.get_by_text("Out of date")).to_be_visible()
        with serving("music", port=address.rpartition(":")[2], env=os.environ | WITH_TOKEN):
            expect(page.get_by_role("alert")).to_be_empty()
            expect(page.get_by_text("Out of date")).to_be_hidden()
    assert all(url.startswith(prefix) for url in requested)
    assert page.get_by_role("link", name="OpenAPI").evaluate("link => link.href") == f"{prefix}openapi.json"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze on PATH")
def test_systemd_finds_no_fault_in_the_unit():
    unit = Path("tastebridge.service").absolute()
    # It checks that the program exists. A key that it does not know is only a warning, so nothing may be printed.
    unit.write_text((EXAMPLES / unit.name).read_text().replace("/opt/tastebridge/bin/tastebridge", sys.executable))
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr, checked.stderr


@pytest.mark.parametrize(
    ("file", "line", "parse"),
    [("tastebridge.service", r"^ExecStart=\S+ (.*)", shlex.split), ("Dockerfile", r"^CMD (.*)", json.loads)],
)
def test_the_command_of_the_example_serves(project, serving, file, line, parse):
    command, *options = parse(re.search(line, (EXAMPLES / file).read_text(), re.MULTILINE)[1])
    assert command == "serve"
    on_loopback = [option.replace("0.0.0.0", "127.0.0.1") for option in options]
    with serving(*on_loopback, env=os.environ | WITH_TOKEN) as address:
        assert httpx.get(f"{address}/{LISTS}?user=u30", headers=BEARER, timeout=60, trust_env=False).json()["items"]
