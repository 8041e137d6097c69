"""From a validated request and a model to the body of a response."""

import itertools
from typing import Any

import numpy as np

from tastebridge.core.arrays import Rows
from tastebridge.core.context import Context
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.ratings import Ratings
from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.history import domain_names
from tastebridge.core.model import Model
from tastebridge.core.reading.records import ANONYMOUS
from tastebridge.core.serving.schemas import (
    ItemSearch,
    ListOptions,
    ListRequest,
    PredictionRequest,
    Search,
    WeightsQuery,
)

Body = dict[str, Any]
# Requests run beside each other, so none takes more than its own thread.
_CONTEXT = Context(threads=1)


def items_by_user(model: Model, users: list[str], asked: ListOptions) -> dict[str, list[Body]]:
    """By each user's id as it was asked, which the model may spell without its padding."""
    if len(users) == 1:
        return {users[0]: _items(model, users[0], asked)[1]}
    ids = model.user_ids(users)
    found: dict[str, list[Body]] = {user: [] for user in ids}
    for user, row in zip(*_items(model, list(found), asked), strict=True):
        found[user].append(row)
    return {user: found[spelt] for user, spelt in zip(users, ids, strict=True)}


def _items(model: Model, users: str | list[str], asked: ListOptions) -> tuple[list[str], list[Body]]:
    """Each row's user, and the rest of the row but its rank."""
    table = model.recommend(users, asked.n, allow=asked.allow, deny=asked.deny, explain=asked.explain, context=_CONTEXT)
    owners, _ = table.columns.pop("user"), table.columns.pop("rank")
    return owners, list(table)


def lists(model: Model, asked: ListOptions) -> Body:
    if asked.user is not None:
        return {"user": asked.user, "items": items_by_user(model, [asked.user], asked)[asked.user]}
    assert isinstance(asked, ListRequest)
    if asked.history is not None:
        newcomer = model.with_rated([(row.domain, row.item, row.rating) for row in asked.history], context=_CONTEXT)
        return {"user": None, "items": items_by_user(newcomer, [ANONYMOUS], asked)[ANONYMOUS]}
    found = items_by_user(model, asked.users or [], asked)
    return {"lists": [{"user": user, "items": found[user]} for user in asked.users or ()]}


def predictions(model: Model, asked: PredictionRequest) -> Body:
    users, items = [pair.user for pair in asked.pairs], [pair.item for pair in asked.pairs]
    table = model.predict_ids(users, items, explain=asked.explain, interval=asked.interval, context=_CONTEXT)
    return {"predictions": list(table)}


def weights(model: Model, asked: WeightsQuery) -> Body:
    population = model.population_weights()
    figures = population["weight"]
    if asked.user is not None:
        figures = [column[0] for column in model.weights(asked.user).columns.values()][1:]
    return {"user": asked.user, "weights": dict(zip(population["criterion"], figures, strict=True))}


def domains(model: Model) -> dict[str, tuple[Ratings, Ids]]:
    """Each domain's ratings and the ids of its items."""
    data, labels = model.predictor.data, model.labels
    sources = labels.sources if data.shared == "users" else [labels.items] * len(data.sources)
    pairs = zip(data.domains, (labels.items, *sources), strict=True)
    return dict(zip(domain_names(len(data.sources) + 1), pairs, strict=True))


def description(model: Model) -> Body:
    described = [
        {"name": name, "items": len(ids), "scale": None if ratings.values is None else ratings.scale}
        for name, (ratings, ids) in domains(model).items()
    ]
    return {
        "users": len(model.labels.users),
        "shared": model.predictor.data.shared,
        "domains": described,
        "criteria": list(model.predictor.method.criterion_weights()),
    }


def matching_users(model: Model, asked: Search) -> Body:
    return _matches(model.labels.users, np.arange(len(model.labels.users)), asked)


def matching_items(model: Model, asked: ItemSearch) -> Body:
    if asked.domain not in (known := domains(model)):
        raise TastebridgeError(unknown("domain", asked.domain, known))
    ratings, ids = known[asked.domain]
    return _matches(ids, np.argsort(-ratings.counts("items"), kind="stable"), asked)


def _matches(ids: Ids, order: Rows, asked: Search) -> Body:
    text = asked.search.casefold()
    rows = (row for row in map(int, order) if text in ids.names[row].casefold() or text in ids.title(row).casefold())
    return {"matches": [{"id": ids.names[row], "title": ids.title(row)} for row in itertools.islice(rows, asked.n)]}
