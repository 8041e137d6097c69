"""The fast path: one user's short list is answered on the event loop, before the request reaches FastAPI's routes.

Routing, dependencies and the handover to a thread cost more than such a list does: `python benchmarks/speed.py http`
measures both ways. Every other request, and every mistake, is passed on, so the answers are the same without it.
"""

import asyncio
import contextlib
from collections.abc import Sequence

from fastapi import HTTPException
from pydantic import ValidationError
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.model.model import Model
from tastebridge.core.serving import replies
from tastebridge.core.serving.live import Live, LiveModels
from tastebridge.core.serving.responses import json_response, with_version
from tastebridge.core.serving.schemas import ListQuery
from tastebridge.core.serving.validation import JsonRequest, query_values

_MAX_BYTES, _MAX_N = 2000, 100
_PATH_END = "/recommendations"
# A rule can cost a pass over the catalogue, which the event loop must not wait for.
_KEYS = set(ListQuery.model_fields) - {"where", "at_most", "diversity", "by", "prefer"}


class FastListMiddleware:
    def __init__(self, app: ASGIApp, models: LiveModels, routes: Sequence[BaseRoute]) -> None:
        self._app, self._models, self._batcher = app, models, _ListBatcher()
        self._routes = [route for route in routes if getattr(route, "path", "").endswith(_PATH_END)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].endswith(_PATH_END):
            return await self._app(scope, receive, send)
        request = JsonRequest(scope, receive)
        body = await request.body() if request.method == "POST" else b""
        matches = (route.matches(scope) for route in self._routes)
        matched = next((found for match, found in matches if match is Match.FULL), None)
        live = self._models.current.get(matched["path_params"]["name"]) if matched else None
        if matched and live and live.quick and len(body) + len(scope["query_string"]) <= _MAX_BYTES:
            with contextlib.suppress(HTTPException, ValidationError, TastebridgeError):
                if reply := await self._short_list(live, request):
                    scope.update(matched)  # For the labels of the metrics.
                    return await json_response(with_version(live, reply))(scope, receive, send)

        async def body_again() -> Message:
            return {"type": "http.request", "body": body}

        return await self._app(scope, body_again, send)

    async def _short_list(self, live: Live, request: JsonRequest) -> replies.Body | None:
        values = query_values(request)
        if request.method == "POST":
            values = await request.json()
        if not values.keys() <= _KEYS or (query := ListQuery.model_validate(values)).explain or query.length > _MAX_N:
            return None
        if values.keys() <= {"user", "n", "explain", "domain"}:
            return {"user": query.user, "items": await self._batcher.items(live.model.within(query.domain), query)}
        return replies.lists(live.model, query)


class _ListBatcher:
    """Answers the unfiltered lists of one turn of the event loop with one call, which costs little more than one."""

    def __init__(self) -> None:
        self._open: dict[tuple[Model, int], dict[str, list[replies.Body] | None]] = {}

    async def items(self, model: Model, query: ListQuery) -> list[replies.Body]:
        assert query.user is not None, "only `prefer` stands in for a user, and it takes the long way"
        batch = self._open.setdefault((model, query.length), {})
        batch[query.user] = None
        try:
            await asyncio.sleep(0)
        finally:
            if self._open.get((model, query.length)) is batch:
                del self._open[model, query.length]
        # The first to wake answers for all.
        if batch[query.user] is None:
            batch.update(replies.items_by_user(model, list(batch), query))
        return batch[query.user] or []
