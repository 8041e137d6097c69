"""Where this server reads requests more leniently or more strictly than FastAPI does, and how it words a mistake."""

import codecs
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders

from tastebridge.core.base.config import describe_faults


class JsonRequest(Request):
    async def json(self) -> dict[str, Any]:
        """Unlike Python's parser, pydantic's refuses NaN, half a surrogate pair and endless nesting."""
        try:
            body = from_json((await self.body()).removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(422, f"the body is not JSON: {error}") from None
        if not isinstance(body, dict):
            raise HTTPException(422, "the body must be a JSON object")
        return body


class JsonRoute(APIRoute):
    """Reads a body as JSON whatever its content type, since `curl --data` calls it a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        respond = super().get_route_handler()

        async def handler(request: Request) -> Response:
            query_values(request)
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            return await respond(JsonRequest(request.scope, request.receive))

        return handler


def query_values(request: Request) -> dict[str, Any]:
    """Refuses what FastAPI would drop in silence: a POST's query, and all but the last value of a repeated key."""
    if not request.scope["query_string"]:
        return {}
    if request.method == "POST":
        raise HTTPException(422, "a POST takes its settings in the JSON body, not in the address")
    values: dict[str, Any] = {}
    for key, value in request.query_params.multi_items():
        if key in ("allow", "deny", "candidates", "where", "at_most", "prefer"):
            values.setdefault(key, []).append(value)
        elif key in values:
            raise HTTPException(422, f"'{key[:100]}' is given twice")
        else:
            values[key] = value
    return values


def describe_invalid(error: RequestValidationError) -> str:
    """FastAPI begins each place with `query` or `body`, which is worth saying only if there is no more."""
    return describe_faults([fault | {"loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors()])


def is_oversized_write(error: Exception, request: Request) -> bool:
    """Whether a batch of events, or of users to forget, is past its limit. The client should send it in parts."""
    batch = {"add_events": "events", "forget": "users"}.get(getattr(request.scope.get("route"), "name", ""))
    faults = error.errors() if isinstance(error, RequestValidationError) else ()
    return any(fault["type"] == "too_long" and tuple(fault["loc"]) == ("body", batch) for fault in faults)
