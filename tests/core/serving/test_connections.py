"""What only a real server on loopback shows: slow clients, many clients, proxies and offers to upgrade."""

import contextlib
import http.client
import json
import os
import resource
import select
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

LISTS = "/deployments/music/recommendations"
BODY = b'{"user": "u1", "n": 3}'
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = f"POST {LISTS} HTTP/1.1\r\nHost: localhost\r\n".encode()
SIZED = b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY)
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
# A list with `n` of 101 takes three seconds, and every timeout is shorter than that.
IMPATIENT = """
import time
from tastebridge.core import Model
from tastebridge.core.serving import access, protocol
protocol.HEAD_SECONDS = protocol.RESPONSE_SECONDS = 1
access.BODY_SECONDS = 2
recommend = Model.recommend
Model.recommend = lambda self, users, n, **rest: time.sleep(3 * (n == 101)) or recommend(self, users, n, **rest)
"""
# No connection times out, so only the limit on their number can keep the server answering.
FEW_FILES = """
import resource
from tastebridge.core.serving import protocol
protocol.HEAD_SECONDS = 600
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
"""


@pytest.fixture(scope="module")
def address(serving, shared_store):
    with serving("music", "--store", shared_store) as address:
        yield address


@pytest.fixture(scope="module")
def impatient(serving, shared_store):
    with serving("music", "--store", shared_store, before=IMPATIENT) as address:
        yield address


@pytest.fixture
def expected(client):
    return client.post(LISTS, content=BODY).json()


def connect(address, sent=b""):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(address).port), timeout=20)
    connection.sendall(sent)
    return connection


def response_on(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


@pytest.mark.parametrize("answered", [False, True])
@pytest.mark.parametrize("sent", [b"", b"GET /hea", HEALTH[:-2]])
def test_a_connection_that_stalls_is_closed(impatient, answered, sent):
    with connect(impatient) as connection:
        if answered:
            connection.sendall(HEALTH)
            assert response_on(connection)[0] == 200
        connection.sendall(sent)
        assert is_closed(connection)


@pytest.mark.parametrize(("sent", "status"), [(HEALTH[:-4], None), (POST + b"Content-Length: 9999\r\n\r\n", 408)])
def test_a_byte_now_and_then_keeps_no_connection_open(impatient, sent, status):
    def drip():
        for _ in range(200):
            if select.select([connection], [], [], 0.1)[0]:
                return
            with contextlib.suppress(ConnectionError):
                connection.sendall(b" ")
        pytest.fail("the server is still waiting")

    with connect(impatient, sent) as connection:
        if status:
            drip()
            assert response_on(connection)[0] == status
        drip()
        assert is_closed(connection)


def test_a_client_that_reads_no_response_is_dropped(impatient):
    with connect(impatient, HEALTH.replace(b"/health", b"/openapi.json") * 1000) as connection:
        hung_up = select.poll()
        hung_up.register(connection, select.POLLHUP)
        with contextlib.suppress(ConnectionError):
            for _ in range(200):
                if hung_up.poll(100):
                    break
                connection.sendall(HEALTH)
            else:
                pytest.fail("the server is still waiting")


def test_neither_a_busy_connection_nor_a_slow_answer_times_out(impatient):
    with connect(impatient) as connection:
        for _ in range(15):
            connection.sendall(HEALTH)
            assert response_on(connection)[0] == 200
            time.sleep(0.1)
        connection.sendall(HEALTH.replace(b"/health", f"{LISTS}?user=u1&n=101".encode()))
        assert response_on(connection)[0] == 200


def test_more_stalled_connections_than_open_files_shut_nobody_out(serving, shared_store, expected):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    with serving("music", "--store", shared_store, before=FEW_FILES) as address:
        for sent in (b"", b"GET /hea", HEALTH + b"GET /hea", POST + SIZED[:-1]):
            with contextlib.ExitStack() as stack:
                stalled = [stack.enter_context(connect(address, sent)) for _ in range(1300)]
                with connect(address, HEALTH) as connection:
                    assert response_on(connection)[0] == 200
                    connection.sendall(POST + SIZED)
                    assert json.loads(response_on(connection)[1]) == expected
                # The page is read from a file, so files can still be opened.
                assert httpx.get(address, trust_env=False, timeout=20).status_code == 200
                assert sent.startswith(HEALTH) or is_closed(stalled[0])


@pytest.mark.parametrize("framed", [SIZED, CHUNKED], ids=["sized", "chunked"])
@pytest.mark.parametrize("packet", [1000, 7])
def test_an_offer_to_upgrade_loses_no_body(address, expected, framed, packet):
    with connect(address) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for offer in (H2C, H2C, b"", b"Connection: upgrade, close\r\nUpgrade: websocket\r\n"):
            request = POST + offer + framed
            for start in range(0, len(request), packet):
                connection.sendall(request[start : start + packet])
                time.sleep(0.001)
            assert json.loads(response_on(connection)[1]) == expected
        assert is_closed(connection)


def test_a_large_body_may_follow_an_offer_to_upgrade(address, expected):
    with connect(address, POST + H2C + b"Content-Length: 900000\r\n\r\n" + BODY.rjust(900_000)) as connection:
        assert json.loads(response_on(connection)[1]) == expected


@pytest.mark.parametrize("sent", [b"CONNECT / HTTP/1.1\r\nHost: localhost\r\n\r\n", b"hello\r\n\r\n"])
def test_what_is_no_request_for_this_server_gets_a_400(address, sent):
    with connect(address, sent) as connection:
        assert response_on(connection)[0] == 400 and is_closed(connection)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_may_offer_http2(address, expected):
    command = ["curl", "--silent", "--noproxy", "*", "--http2", "--data", BODY, address + LISTS]
    assert json.loads(subprocess.check_output(command, timeout=60)) == expected


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_default_client_can_post(address, expected):
    Path("Post.java").write_text("""
        import java.net.http.*;
        class Post {
            public static void main(String[] given) throws Exception {
                var body = HttpRequest.BodyPublishers.ofString(given[1]);
                var request = HttpRequest.newBuilder(java.net.URI.create(given[0])).POST(body).build();
                System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
            }
        }""")
    assert json.loads(subprocess.check_output(["java", "Post.java", address + LISTS, BODY], timeout=120)) == expected


def test_requests_through_a_proxy_need_a_token(address, serving, shared_store):
    names = "Forwarded X-Forwarded-For X-Forwarded-Host X-Forwarded-Proto Via X-Real-IP CF-Connecting-IP True-Client-IP"
    direct = b"GET /deployments HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer sesame\r\n"
    signs = [f"{name}: 127.0.0.1\r\n".encode() for name in names.split()] + [b"Connection: close\r\n"]

    def status(address, sign):
        with connect(address, direct + sign + b"\r\n") as connection:
            return response_on(connection)[0]

    assert status(address, b"") == 200
    assert {status(address, sign) for sign in signs} == {403}
    with serving("music", "--store", shared_store, env=os.environ | {"TASTEBRIDGE_TOKEN": "sesame"}) as guarded:
        assert {status(guarded, sign) for sign in signs} == {200}
