"""Who may ask, and how much they may send."""

import asyncio
import functools
import hmac
import re
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.security import HTTPBearer
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastebridge.core.serving.locality import TOKEN_VARIABLE, WRITE_TOKEN_VARIABLE, is_loopback
from tastebridge.core.serving.page_files import PAGE_FILES
from tastebridge.core.serving.schemas import MAX_BODY_BYTES

OPEN_PATHS = frozenset({*PAGE_FILES, "/health", "/openapi.json"})
"""These hold nothing of any model, and need no token."""
_WRITE_PATHS = re.compile(r"(/forget|/deployments/[^/]+/events)/?")
BODY_SECONDS = 30


class BearerToken(HTTPBearer):
    def __init__(self, token: str) -> None:
        super().__init__(scheme_name="token", auto_error=False)
        self._token = token.encode()

    async def __call__(self, request: Request) -> None:  # type: ignore[override]
        given = await super().__call__(request)
        if given is None or not hmac.compare_digest(given.credentials.strip().encode(), self._token):
            advice = "send the server's token as `Authorization: Bearer TOKEN`"
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})


class WriteToken(HTTPBearer):
    """Without a token, nobody may write."""

    def __init__(self, token: str | None) -> None:
        super().__init__(scheme_name="write token", auto_error=False)
        self._token = token and token.encode()

    async def __call__(self, request: Request) -> None:  # type: ignore[override]
        if not self._token:
            raise HTTPException(403, f"this server takes no writes: start it with {WRITE_TOKEN_VARIABLE} set")
        advice = "writing needs the server's write token, as `Authorization: Bearer TOKEN`"
        if (given := await super().__call__(request)) is None:
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        if not hmac.compare_digest(given.credentials.strip().encode(), self._token):
            raise HTTPException(403, advice)


class AccessMiddleware:
    """Refuses a request before its body is read; FastAPI reads a body before it runs a route's dependencies."""

    def __init__(self, app: ASGIApp, bearer: BearerToken | None, write_token: WriteToken) -> None:
        self._app, self._bearer, self._write_token = app, bearer, write_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            try:
                if self._bearer is None:
                    _require_local(headers)
                    _require_direct(headers, scope["http_version"])
                if scope["method"] == "POST" and _WRITE_PATHS.fullmatch(scope["path"]):
                    await self._write_token(Request(scope))
                elif self._bearer and scope["path"] not in OPEN_PATHS:
                    await self._bearer(Request(scope))
                _require_small(int(headers.get(b"content-length", 0)))
                return await self._app(scope, _limited(receive), send)
            except HTTPException as refusal:
                response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
                return await response(scope, receive, send)
        return await self._app(scope, receive, send)


def _require_local(headers: dict[bytes, bytes]) -> None:
    """A page from elsewhere can make a browser call loopback, under its own host name or from its own origin."""
    host = headers.get(b"host", b"")
    if not _names_loopback(host) or headers.get(b"origin", b"//" + host).partition(b"//")[2] != host:
        raise HTTPException(
            403, f"without {TOKEN_VARIABLE} this server answers only as localhost, and no other site's page"
        )


def _require_direct(headers: dict[bytes, bytes], http_version: str) -> None:
    """A proxy on this machine calls from loopback, on behalf of anyone."""
    # A bare `proxy_pass` in nginx adds no header of its own, but asks in this way, which is rare in other clients.
    like_nginx = http_version == "1.0" and headers.get(b"connection") == b"close"
    if like_nginx or any(map(_is_proxy_header, headers)):
        raise HTTPException(403, f"this request seems to come through a proxy: behind one, set {TOKEN_VARIABLE}")


@functools.lru_cache(maxsize=64)
def _is_proxy_header(name: bytes) -> bool:
    return bool(re.search(rb"forwarded|^via$|^cdn-loop$|(real|client|connecting)-?ip|^x-(original|envoy)-", name))


@functools.lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host.decode()).hostname or "")
    except ValueError:
        return False


def _require_small(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"the body is past the limit of {MAX_BODY_BYTES:,} bytes")


def _limited(receive: Receive) -> Receive:
    """A chunked body states no length, and any body may never end."""
    size, deadline = 0, None

    async def limited() -> Message:
        nonlocal size, deadline
        deadline = deadline or asyncio.get_running_loop().time() + BODY_SECONDS
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"the body took over {BODY_SECONDS} seconds to arrive") from None
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "the body was cut short")
        size += len(message.get("body", b""))
        _require_small(size)
        return message

    return limited
