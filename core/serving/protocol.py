"""uvicorn's fast HTTP/1.1 protocol, with the limits that it lacks and without its loss of some bodies.

uvicorn holds headers of any size, waits for them for ever, and accepts connections until no file can be opened. Its
`limit_concurrency` does not help: idle connections count towards it, and everyone else then gets a 503.
"""

import asyncio
import os
from collections import OrderedDict, deque

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

MAX_HEAD_BYTES = 64_000
HEAD_SECONDS = 10
"""For a request's address and headers to arrive, from the start of the connection or the last response."""
RESPONSE_SECONDS = 30
"""For a client to read a response."""
MAX_CONNECTIONS = 10_000


def connection_limit() -> int:
    """A quarter of the process's open files is kept for the store, plugins and compiled kernels."""
    return min(MAX_CONNECTIONS, os.sysconf("SC_OPEN_MAX") * 3 // 4) if os.name == "posix" else MAX_CONNECTIONS


class LimitedHttpProtocol(HttpToolsProtocol):
    _head_bytes = 0
    """Bytes received since the parser last handed anything on."""
    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._unanswered: deque[RequestResponseCycle] = deque()
        # All of this server's connections, the one whose last response is longest ago first.
        self._by_age: OrderedDict[LimitedHttpProtocol, None] = self.app_state.setdefault("connections", OrderedDict())
        self._by_age[self] = None
        self._timer = self.loop.call_later(HEAD_SECONDS, self._time_out)
        if len(self._by_age) > connection_limit():
            next(each for each in self._by_age if each._waits_for_client())._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._by_age.pop(self, None)
        for request in self._unanswered:  # uvicorn tells only the last; the others would write to a closed socket.
            request.disconnected = True
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        super().on_response_complete()
        if self in self._by_age:
            self._by_age.move_to_end(self)
            self._timer.cancel()
            seconds = RESPONSE_SECONDS if self.transport.get_write_buffer_size() else HEAD_SECONDS
            self._timer = self.loop.call_later(seconds, self._time_out)

    def _waits_for_client(self) -> bool:
        """For a request, for the rest of its body, or for a response to be read."""
        return not self._unanswered or self._unanswered[0].more_body or self.flow.write_paused

    def _time_out(self) -> None:
        if not self._unanswered or self.flow.write_paused:
            self._drop()
        else:  # The application has the request, and itself answers a slow body with 408.
            self._timer = self.loop.call_later(HEAD_SECONDS, self._time_out)

    def _drop(self) -> None:
        self._by_age.pop(self, None)
        self.transport.abort()  # `close` would wait for the client to read.

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        # Never further than the limit at once, so that it holds however the bytes were cut into packets.
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._head_bytes
            if not room:
                self.send_400_response(f"The address and headers are past the limit of {MAX_HEAD_BYTES:,} bytes.")
                return
            part, data = data[:room], data[room:]
            self._head_bytes += len(part)
            try:
                self.parser.feed_data(part)
            except httptools.HttpParserUpgrade as upgrade:
                data = self._decline_upgrade(part[upgrade.args[0] :] + data)
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")

    def _decline_upgrade(self, rest: bytes) -> bytes:
        """Return the request without its `Upgrade` header, for a new parser.

        Java and `curl --http2` offer `Upgrade: h2c`. httptools takes whatever follows the headers of such a request for
        the new protocol, even its body. uvicorn's other parser, h11, does not, but is much slower.
        """
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":  # An upgrade with or without the header.
            self.send_400_response("This server is not a proxy.")
        headers = b"".join(b"%b:%b\r\n" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        return b"%b %b HTTP/%b\r\n%b\r\n%b" % (method, self.url, version, headers, rest)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self._unanswered.append(self.cycle)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()
