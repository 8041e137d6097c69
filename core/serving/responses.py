"""JSON responses, and the threads on which slow ones are computed."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException, Response
from pydantic_core import to_json

from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.serving.live import Live
from tastebridge.core.serving.replies import Body

MAX_WAITING = 256
QueryT = TypeVar("QueryT")


def json_response(body: object, status: int = 200) -> Response:
    """FastAPI passes a `Response` on as it is. A dict it would check row by row, on the event loop."""
    return Response(to_json(body), status, media_type="application/json")


def with_version(live: Live, body: Body) -> Body:
    return {"deployment": live.version.name, "version": live.version.version, **body}


class RequestPool:
    """Threads with a bounded queue; FastAPI's own have no bound."""

    def __init__(self, threads: int) -> None:
        # Two at least, so that one long request does not hold up all the others.
        self._threads = ThreadPoolExecutor(max(threads, 2), thread_name_prefix="tastebridge-request")
        self._waiting = 0

    async def respond(self, live: Live, reply: Callable[[AnyModel, QueryT], Body], query: QueryT) -> Response:
        def compute() -> Response:
            return json_response(with_version(live, reply(live.model, query)))

        if self._waiting >= MAX_WAITING:
            raise HTTPException(503, f"{MAX_WAITING} requests are waiting already", {"Retry-After": "1"})
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, compute)
        finally:
            self._waiting -= 1
