"""Reads a request, decides where it runs, and writes the response."""

import asyncio
import codecs
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from tastebridge.core.config import validate
from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.model import Model
from tastebridge.core.serving.batching import Batcher
from tastebridge.core.serving.live import Live, LiveModels
from tastebridge.core.serving.replies import Body
from tastebridge.core.serving.schemas import ListOptions

MAX_WAITING = 256
_QUICK_BYTES, _QUICK_N = 2000, 100
_REPEATABLE = ("allow", "deny")
Asked = TypeVar("Asked", bound=BaseModel)


def json_response(body: object, status: int = 200) -> Response:
    return Response(to_json(body), status, media_type="application/json")


def stamped(live: Live, body: Body) -> Body:
    return {"deployment": live.version.name, "version": live.version.version, **body}


class Dispatcher:
    def __init__(self, models: LiveModels, threads: int) -> None:
        self._models, self._batcher, self._waiting = models, Batcher(), 0
        # Two at least, so that one long request does not hold up all the others.
        self._pool = ThreadPoolExecutor(max(threads, 2), thread_name_prefix="tastebridge-request")

    def live(self, name: str) -> Live:
        if (live := self._models.current.get(name)) is None:
            raise HTTPException(404, unknown("deployment", name, self._models.current))
        return live

    async def answer(self, request: Request, kind: type[Asked], reply: Callable[[Model, Asked], Body]) -> Response:
        live, posted = self.live(request.path_params["name"]), request.method == "POST"
        raw, parse = (await _body(request), _from_json) if posted else (request.scope["query_string"], _from_query)

        def respond(asked: Asked | None = None) -> Response:
            return json_response(stamped(live, reply(live.model, asked or validate(kind, parse(raw)))))

        asked = validate(kind, parse(raw)) if len(raw) <= _QUICK_BYTES else None
        if live.quick and isinstance(asked, ListOptions) and asked.user and not asked.explain and asked.n <= _QUICK_N:
            if not live.batches_exactly or asked.allow is not None or asked.deny is not None:
                return respond(asked)
            items = await self._batcher.items(live.model, asked.user, asked)
            return json_response(stamped(live, {"user": asked.user, "items": items}))
        if self._waiting >= MAX_WAITING:
            raise HTTPException(503, f"{MAX_WAITING} requests are waiting already", {"Retry-After": "1"})
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, respond, asked)
        finally:
            self._waiting -= 1


async def _body(request: Request) -> bytes:
    if request.scope["query_string"]:
        raise TastebridgeError("a POST takes its settings in the JSON body, not in the address")
    try:
        return await request.body()
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None


def _from_json(raw: bytes) -> object:
    try:
        body = from_json(raw.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise TastebridgeError(f"the body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise TastebridgeError("the body must be a JSON object")
    return body


def _from_query(raw: bytes) -> object:
    values: dict[str, Any] = {}
    for key, value in parse_qsl(raw.decode(errors="replace"), keep_blank_values=True):
        if key in _REPEATABLE:
            values.setdefault(key, []).append(value)
        elif key in values:
            raise TastebridgeError(f"'{key[:100]}' is given twice")
        else:
            values[key] = value
    return values
