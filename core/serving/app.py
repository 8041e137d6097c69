"""The routes."""

import contextlib
from collections.abc import AsyncIterator, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from pydantic import BaseModel

from tastebridge.core.errors import TastebridgeError
from tastebridge.core.serving import replies, schemas
from tastebridge.core.serving.access import Access
from tastebridge.core.serving.dispatch import Dispatcher, json_response, stamped
from tastebridge.core.serving.live import Live, LiveModels
from tastebridge.core.serving.metrics import Measured
from tastebridge.core.serving.openapi import add_schemas, described

_PAGE = Path(__file__).parent / "page"
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_QUESTIONS: list[tuple[str, str, str, type[BaseModel], Callable[..., replies.Body], Any]] = [
    ("GET", "recommendations", "recommend_to_user", schemas.ListQuery, replies.lists, schemas.OneList),
    ("POST", "recommendations", "recommend", schemas.ListRequest, replies.lists, schemas.OneList | schemas.Lists),
    ("POST", "predictions", "predict", schemas.PredictionRequest, replies.predictions, schemas.Predictions),
    ("GET", "weights", "criterion_weights", schemas.WeightsQuery, replies.weights, schemas.Weights),
    ("GET", "users", "find_users", schemas.Search, replies.matching_users, schemas.Matches),
    ("GET", "items", "find_items", schemas.ItemSearch, replies.matching_items, schemas.Matches),
]


class _SelfReading(APIRoute):
    """A route whose endpoint reads the request itself. FastAPI would do so on the event loop, however long the body."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def create_app(models: LiveModels, token: str | None, threads: int) -> FastAPI:
    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with models.watching():
            yield

    # FastAPI's own documentation pages load their scripts from elsewhere.
    app = FastAPI(title="Tastebridge", version=version("tastebridge"), docs_url=None, redoc_url=None, lifespan=lifespan)
    dispatcher, registry = Dispatcher(models, threads), CollectorRegistry()
    app.add_middleware(Access, token=token)
    app.add_middleware(Measured, models=models, registry=registry)

    @app.exception_handler(TastebridgeError)
    async def mistake(request: Request, error: TastebridgeError) -> Response:
        return json_response({"detail": str(error)}, 422)

    @app.get("/health")
    async def health() -> Response:
        """The server listens only once its models are loaded and warm."""
        return json_response({"status": "ready"})

    for method, path, name, kind, reply, response in _QUESTIONS:
        app.router.add_api_route(
            f"/deployments/{{name}}/{path}",
            _endpoint(dispatcher, kind, reply),
            methods=[method],
            name=name,
            operation_id=name,
            route_class_override=_SelfReading,
            responses={200: {"model": response}, "4XX": {"model": schemas.Problem}},
            openapi_extra=described(kind, in_body=method == "POST"),
        )

    @app.get("/deployments", response_model=list[schemas.Description])
    async def deployments() -> Response:
        return json_response([_description(live) for _, live in sorted(models.current.items())])

    @app.get("/deployments/{name}", response_model=schemas.Description, responses={"4XX": {"model": schemas.Problem}})
    async def deployment(name: str) -> Response:
        return json_response(_description(dispatcher.live(name)))

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    async def page(request: Request) -> Response:
        file, media_type = _PAGE_FILES[request.scope["route"].path]
        return Response((_PAGE / file).read_bytes(), headers=_PAGE_HEADERS, media_type=media_type)

    for path in _PAGE_FILES:
        app.add_api_route(path, page, include_in_schema=False)
    add_schemas(app.openapi(), [question[3] for question in _QUESTIONS if question[0] == "POST"], bool(token))
    return app


def _endpoint(dispatcher: Dispatcher, kind: type[BaseModel], reply: Callable[..., replies.Body]) -> Callable[..., Any]:
    async def endpoint(request: Request) -> Response:
        return await dispatcher.answer(request, kind, reply)

    return endpoint


def _description(live: Live) -> replies.Body:
    facts = {"method": live.version.method, "started": live.version.started}
    return stamped(live, facts | replies.description(live.model))
