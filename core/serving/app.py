"""The FastAPI application: its routes, middleware and errors, and the page."""

import contextlib
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.serving.access import AccessMiddleware, BearerToken, WriteToken
from tastebridge.core.serving.fast_path import FastListMiddleware
from tastebridge.core.serving.live import LiveModels
from tastebridge.core.serving.metrics import MetricsMiddleware
from tastebridge.core.serving.page_files import add_page
from tastebridge.core.serving.response_schemas import ErrorResponse
from tastebridge.core.serving.responses import RequestPool, json_response
from tastebridge.core.serving.routes import deployment_routes, writing_routes
from tastebridge.core.serving.validation import describe_invalid, is_oversized_write
from tastebridge.core.serving.writing import Writer


def create_app(models: LiveModels, token: str | None, threads: int, write_token: str | None = None) -> FastAPI:
    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with models.watching():
            yield

    # FastAPI's own documentation pages load their scripts from elsewhere.
    app = FastAPI(title="Tastebridge", version=version("tastebridge"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.router.redirect_slashes = False
    app.servers = [{"url": "."}]  # Relative to openapi.json, and so right under any prefix of a proxy.
    pool = RequestPool(threads)
    router = deployment_routes(models, pool)
    bearer, registry = BearerToken(token) if token else None, CollectorRegistry()
    security = [Depends(bearer)] if bearer else []
    # The last to be added sees a request first.
    app.add_middleware(FastListMiddleware, models=models, routes=router.routes, pool=pool)
    app.add_middleware(AccessMiddleware, bearer=bearer, write_token=(may_write := WriteToken(write_token)))
    app.add_middleware(MetricsMiddleware, models=models, registry=registry)

    @app.exception_handler(TastebridgeError)
    @app.exception_handler(RequestValidationError)
    async def invalid_request(request: Request, error: Exception) -> Response:
        detail = describe_invalid(error) if isinstance(error, RequestValidationError) else str(error)
        return json_response({"detail": detail}, 413 if is_oversized_write(error, request) else 422)

    @app.get("/health")
    async def health() -> Response:
        """The server listens only once its models are loaded and warm."""
        return json_response({"status": "ready"})

    app.include_router(router, dependencies=security, responses={"4XX": {"model": ErrorResponse}})
    faults: dict[int | str, dict[str, Any]] = {status: {"model": ErrorResponse} for status in ("4XX", 503)}
    app.include_router(writing_routes(models, Writer(models)), dependencies=[Depends(may_write)], responses=faults)

    @app.get("/metrics", response_class=Response, dependencies=security)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    add_page(app)

    @app.api_route("/{path:path}/", methods=["GET", "POST"], include_in_schema=False)
    async def without_last_slash(path: str, request: Request) -> Response:
        """Starlette's own redirect gives a whole address, which lacks a proxy's prefix."""
        last_part, query = quote(path.rpartition("/")[2]), request.scope["query_string"].decode("latin-1")
        return RedirectResponse(f"../{last_part}?{query}".removesuffix("?"))

    return app
