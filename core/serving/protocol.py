"""uvicorn's fast HTTP parser with a limit on the address and headers, which it would otherwise hold at any size."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64_000


class BoundedProtocol(HttpToolsProtocol):
    _held = 0
    """Bytes received since the parser last handed anything on."""

    def data_received(self, data: bytes) -> None:
        # Never further than the limit at once, so that it holds however the bytes were cut into packets.
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._held
            if not room:
                self.send_400_response(f"The address and headers are past the limit of {MAX_HEAD_BYTES:,} bytes.")
                return
            part, data = data[:room], data[room:]
            self._held += len(part)
            super().data_received(part)

    def on_headers_complete(self) -> None:
        self._held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)
