"""The fast path: one short list, for a user or like an item, is answered before the request reaches FastAPI's routes.

Routing, dependencies and the handover to a thread cost more than such a list does: `python benchmarks/speed.py http`
measures both ways. Every other request, and every mistake, is passed on, so the answers are the same without it.
"""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from time import thread_time
from typing import Any

from fastapi import HTTPException, Response
from pydantic import ValidationError
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.serving import replies
from tastebridge.core.serving.live import Live, LiveModels
from tastebridge.core.serving.responses import RequestPool, json_response, with_version
from tastebridge.core.serving.schemas import ListQuery, ListRequest, SimilarQuery
from tastebridge.core.serving.validation import JsonRequest, query_values

_MAX_BYTES, _MAX_N = 2000, 100
_MAX_SECONDS_ON_LOOP, _MAX_KINDS_KEPT = 0.004, 4096
_TURNS_WITH_FRESH_EVENTS = 4
"""Folding users in costs about as much for many as for one, so it pays to wait some microseconds for more requests."""
_PATH_ENDS = "/recommendations", "/similar"
_PLAIN_KEYS = {"user", "n", "explain", "domain"}
_ONE_USER_KEYS = set(ListQuery.model_fields)
_RULE_KEYS = ("where", "at_most", "diversity", "by", "prefer")


class FastListMiddleware:
    def __init__(self, app: ASGIApp, models: LiveModels, routes: Sequence[BaseRoute], pool: RequestPool) -> None:
        self._app, self._models = app, models
        self._batcher, self._scheduler = _ListBatcher(), _Scheduler(pool)
        self._routes = [route for route in routes if getattr(route, "path", "").endswith(_PATH_ENDS)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].endswith(_PATH_ENDS):
            return await self._app(scope, receive, send)
        request = JsonRequest(scope, receive)
        body = await request.body() if request.method == "POST" else b""
        matches = (route.matches(scope) for route in self._routes)
        matched = next((found for match, found in matches if match is Match.FULL), None)
        live = self._models.current.get(matched["path_params"]["name"]) if matched else None
        if matched and live and len(body) + len(scope["query_string"]) <= _MAX_BYTES:
            with contextlib.suppress(HTTPException, ValidationError, TastebridgeError):
                if response := await self._short_list(live, request):
                    scope.update(matched)  # For the labels of the metrics.
                    return await response(scope, receive, send)

        async def body_again() -> Message:
            return {"type": "http.request", "body": body}

        return await self._app(scope, body_again, send)

    async def _short_list(self, live: Live, request: JsonRequest) -> Response | None:
        values = query_values(request)
        if request.method == "POST":
            values = await request.json()
        if request.scope["path"].endswith("/similar"):
            similar = SimilarQuery.model_validate(values)
            return None if similar.n > _MAX_N else await self._scheduler.respond(live, replies.similar, similar)
        if not values.keys() <= _ONE_USER_KEYS:
            return None
        query = ListRequest.model_validate(values) if request.method == "POST" else ListQuery.model_validate(values)
        if query.explain or query.length > _MAX_N:
            return None
        if not live.quick or not values.keys().isdisjoint(_RULE_KEYS):
            return await self._scheduler.respond(live, replies.lists, query)
        if values.keys() <= _PLAIN_KEYS:
            reply = {"user": query.user, "items": await self._batcher.items(live.model.within(query.domain), query)}
        else:
            reply = replies.lists(live.model, query)
        return json_response(with_version(live, reply))


class _Scheduler:
    """Answers on the event loop if the last request of the same kind was quick, and otherwise on a thread.

    A rule can cost a pass over the catalogue, which the loop must not wait for. Some do so only the first time and some
    every time, depending on the rule, the method and the catalogue's size, so the cost is measured and not guessed.
    """

    def __init__(self, pool: RequestPool) -> None:
        self._pool = pool
        self._quick: set[tuple[object, ...]] = set()

    async def respond(
        self, live: Live, reply: Callable[[AnyModel, Any], replies.Body], query: ListQuery | ListRequest | SimilarQuery
    ) -> Response:
        settings = repr([getattr(query, key, None) for key in ("domain", "item_domain", "n", *_RULE_KEYS)])
        # Fewer items can make a rule quick that is slow on the whole catalogue.
        narrowed = query.allow is not None, getattr(query, "candidates", None) is not None
        kind = live.version.reference, live.version.digest, reply, settings, narrowed

        def timed(model: AnyModel, query: object) -> replies.Body:
            started = thread_time()  # CPU time, since a thread may be waiting its turn.
            try:
                body = reply(model, query)
            finally:
                if is_slow := thread_time() - started > _MAX_SECONDS_ON_LOOP:
                    self._quick.discard(kind)
            if not is_slow:
                if len(self._quick) >= _MAX_KINDS_KEPT:
                    self._quick.clear()
                self._quick.add(kind)
            return body

        if kind in self._quick:
            return json_response(with_version(live, timed(live.model, query)))
        return await self._pool.respond(live, timed, query)


class _ListBatcher:
    """Answers the unfiltered lists of one turn of the event loop with one call, which costs little more than one."""

    def __init__(self) -> None:
        self._open: dict[tuple[Model, int], dict[str, list[replies.Body] | None]] = {}

    async def items(self, model: Model, query: ListQuery | ListRequest) -> list[replies.Body]:
        assert query.user is not None, "only `prefer` stands in for a user, and it is not a plain list"
        batch = self._open.setdefault((model, query.length), {})
        batch[query.user] = None
        try:
            for _ in range(1 if model.fresh is None else _TURNS_WITH_FRESH_EVENTS):
                await asyncio.sleep(0)
        finally:
            if self._open.get((model, query.length)) is batch:
                del self._open[model, query.length]
        # The first to wake answers for all.
        if batch[query.user] is None:
            batch.update(replies.items_by_user(model, list(batch), query))
        return batch[query.user] or []
