"""The routes that read and that write. A function's name is its `operationId`, and its label in the metrics."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response

from tastebridge.core.base.errors import unknown
from tastebridge.core.serving import replies, response_schemas, schemas, search
from tastebridge.core.serving.live import Live, LiveModels
from tastebridge.core.serving.responses import RequestPool, json_response, with_version
from tastebridge.core.serving.validation import JsonRoute
from tastebridge.core.serving.writing import Writer


def _router() -> APIRouter:
    return APIRouter(route_class=JsonRoute, generate_unique_id_function=lambda route: route.name)


def _served(models: LiveModels) -> Any:
    """The dependency that gives the live version of the deployment in the path."""

    async def live_version(name: str) -> Live:
        if (live := models.current.get(name)) is None:
            raise HTTPException(404, unknown("deployment", name, models.current))
        return live

    return Depends(live_version)


def writing_routes(models: LiveModels, writer: Writer) -> APIRouter:
    router, served = _router(), _served(models)

    @router.post("/deployments/{name}/events", response_model=response_schemas.EventsResponse)
    async def add_events(body: schemas.EventBatch, live: Live = served) -> Response:
        return json_response(with_version(live, vars(await writer.add(live, body))))

    @router.post("/forget", response_model=response_schemas.ForgetResponse)
    async def forget(body: schemas.ForgetRequest) -> Response:
        return json_response(vars(await writer.forget(body.users)))

    return router


def deployment_routes(models: LiveModels, pool: RequestPool) -> APIRouter:
    router, served = _router(), _served(models)

    @router.get("/deployments/{name}/recommendations", response_model=response_schemas.ListResponse)
    async def recommend_to_user(query: Annotated[schemas.ListQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, replies.lists, query)

    @router.post(
        "/deployments/{name}/recommendations",
        response_model=response_schemas.ListResponse | response_schemas.ListsResponse,
    )
    async def recommend(body: schemas.ListRequest, live: Live = served) -> Response:
        return await pool.respond(live, replies.lists, body)

    @router.post("/deployments/{name}/predictions", response_model=response_schemas.PredictionsResponse)
    async def predict(body: schemas.PredictionRequest, live: Live = served) -> Response:
        return await pool.respond(live, replies.predictions, body)

    @router.get("/deployments/{name}/similar", response_model=response_schemas.SimilarResponse)
    async def similar_to_item(query: Annotated[schemas.SimilarQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, replies.similar, query)

    @router.post("/deployments/{name}/similar", response_model=response_schemas.SimilarResponse)
    async def similar(body: schemas.SimilarQuery, live: Live = served) -> Response:
        return await pool.respond(live, replies.similar, body)

    @router.get("/deployments/{name}/audience", response_model=response_schemas.AudienceResponse)
    async def audience(query: Annotated[schemas.AudienceQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, replies.audience, query)

    @router.get("/deployments/{name}/vectors", response_model=response_schemas.VectorsResponse)
    async def vectors(query: Annotated[schemas.VectorsQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, replies.vectors, query)

    @router.get("/deployments/{name}/weights", response_model=response_schemas.WeightsResponse)
    async def criterion_weights(query: Annotated[schemas.WeightsQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, replies.weights, query)

    @router.get("/deployments/{name}/criteria", response_model=response_schemas.CriteriaResponse)
    async def item_criteria(query: Annotated[schemas.CriteriaQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, replies.item_criteria, query)

    @router.get("/deployments/{name}/users", response_model=response_schemas.SearchResponse)
    async def find_users(query: Annotated[schemas.SearchQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, partial(search.matching_users, live.fitted), query)

    @router.get("/deployments/{name}/items", response_model=response_schemas.SearchResponse)
    async def find_items(query: Annotated[schemas.ItemSearchQuery, Query()], live: Live = served) -> Response:
        return await pool.respond(live, partial(search.matching_items, live.fitted), query)

    @router.get("/deployments", response_model=list[response_schemas.DeploymentSummary])
    async def deployments() -> Response:
        return json_response([_summary(live) for _, live in sorted(models.current.items())])

    @router.get("/deployments/{name}", response_model=response_schemas.DeploymentSummary)
    async def deployment(live: Live = served) -> Response:
        return json_response(_summary(live))

    return router


def _summary(live: Live) -> replies.Body:
    facts = {"method": live.version.method, "started": live.version.started}
    return with_version(live, facts | live.description.of(live.fitted))
