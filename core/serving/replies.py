"""From a validated request and a model to the body of a response. The routes reach a model only through here."""

import itertools
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.table import Table
from tastebridge.core.data.events import Ratings
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.history import domain_places
from tastebridge.core.model.history_attributes import AttributeRows
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.model.query import Query
from tastebridge.core.serving.schemas import (
    AudienceQuery,
    ItemSearchQuery,
    ListOptions,
    ListRequest,
    PredictionRequest,
    SearchQuery,
    SimilarQuery,
    VectorsQuery,
    WeightsQuery,
)

Body = dict[str, Any]
# Requests run beside each other, so none takes more than its own thread.
_CONTEXT = Context(threads=1)


def items_by_user(model: AnyModel, users: list[str], query: ListOptions) -> dict[str, list[Body]]:
    """By each user's id as it was asked, which the model may spell without its padding."""
    if len(users) == 1:
        return {users[0]: _items(model, users[0], query)[1]}
    ids = model.within(query.domain).user_ids(users)
    found: dict[str, list[Body]] = {user: [] for user in ids}
    for user, row in zip(*_items(model, list(found), query), strict=True):
        found[user].append(row)
    return {user: found[spelt] for user, spelt in zip(users, ids, strict=True)}


def _items(
    model: AnyModel,
    users: str | list[str] | None,
    options: ListOptions,
    history: list[Body] | None = None,
    attributes: AttributeRows | None = None,
) -> tuple[list[str], list[Body]]:
    """Each row's user, and the rest of the row but its rank."""
    query = Query(
        users,
        options.n,
        history,
        domain=options.domain,
        candidates=options.candidates,
        allow=options.allow,
        deny=options.deny,
        repeats=options.repeats,
        own_items=options.own_items,
        explain=options.explain,
        where=options.where or (),
        at_most=options.at_most or (),
        diversity=options.diversity,
        by=options.by,
        attributes=attributes,
    )
    table = model.ask(query, _CONTEXT)
    owners, _ = table.columns.pop("user"), table.columns.pop("rank")
    return owners, list(table)


def lists(model: AnyModel, query: ListOptions) -> Body:
    if isinstance(query, ListRequest) and query.new_items:
        items = AttributeRows({each.item: each.attributes for each in query.new_items})
        model = model.within(query.domain).with_history(attributes=items, side="items", context=_CONTEXT)
    if isinstance(query, ListRequest) and query.attributes is not None:
        history, own = [*map(vars, query.history or ())], AttributeRows({ANONYMOUS: query.attributes})
        return {"user": query.user, "items": _items(model, query.user, query, history, own)[1]}
    if isinstance(query, ListRequest) and query.history is not None and (query.history or query.user is None):
        return {"user": query.user, "items": _items(model, query.user, query, [*map(vars, query.history)])[1]}
    if query.user is not None:
        return {"user": query.user, "items": _items(model, query.user, query)[1]}
    assert isinstance(query, ListRequest)
    found = items_by_user(model, query.users or [], query)
    return {"lists": [{"user": user, "items": found[user]} for user in query.users or ()]}


def similar(model: AnyModel, query: SimilarQuery) -> Body:
    return {"item": query.item, "items": _unranked(model.similar(**vars(query), context=_CONTEXT))}


def audience(model: AnyModel, query: AudienceQuery) -> Body:
    return {"item": query.item, "users": _unranked(model.audience(**vars(query), context=_CONTEXT))}


def _unranked(table: Table) -> list[Body]:
    del table.columns["rank"]
    return list(table)


def vectors(model: AnyModel, query: VectorsQuery) -> Body:
    table = model.vectors(query.of, domain=query.domain)
    return {"total": len(table), "vectors": table.slice(query.offset, query.n).to_pylist()}


def predictions(model: AnyModel, query: PredictionRequest) -> Body:
    users, items = [pair.user for pair in query.pairs], [pair.item for pair in query.pairs]
    target = model.within(query.domain)
    table = target.predict_ids(users, items, explain=query.explain, interval=query.interval, context=_CONTEXT)
    return {"predictions": list(table)}


def weights(model: AnyModel, query: WeightsQuery) -> Body:
    model = model.within(query.domain)
    population = model.population_weights()
    figures = population["weight"]
    if query.user is not None:
        figures = [column[0] for column in model.weights(query.user).columns.values()][1:]
    return {"user": query.user, "weights": dict(zip(population["criterion"], figures, strict=True))}


def domains(model: Model) -> dict[str, tuple[Ratings, Ids]]:
    """Each domain's ratings and the ids of its items."""
    data, labels = model.predictor.data, model.labels
    sources = labels.sources if data.shared == "users" else [labels.items] * len(data.sources)
    pairs = zip(data.domains, (labels.items, *sources), strict=True)
    return dict(zip(data.names, pairs, strict=True))


def description(model: AnyModel) -> Body:
    first = _first_target(model)
    criteria = {name: list(target.predictor.method.criterion_weights()) for name, target in model.targets.items()}
    described = [
        {
            "name": name,
            "users": int(np.count_nonzero(ratings.events.counts("users"))),
            "items": len(ids),
            "scale": None if ratings.values is None else ratings.scale,
            "criteria": criteria.get(name, []),
        }
        for name, (ratings, ids) in domains(first).items()
    ]
    return {
        "users": sum(map(len, {target.labels.users for target in model.targets.values()})),
        "shared": first.predictor.data.shared,
        "domains": described,
        "targets": list(model.targets),
        "criteria": list(dict.fromkeys(name for names in criteria.values() for name in names)),
    }


def _first_target(model: AnyModel) -> Model:
    """It knows every domain, in order."""
    return next(iter(model.targets.values()))


def matching_users(model: AnyModel, query: SearchQuery) -> Body:
    first = _first_target(model)
    is_common = query.domain is None and first.predictor.data.shared == "users"
    users = (first if is_common else model.within(query.domain)).labels.users
    return _matches(users, np.arange(len(users)), query)


def matching_items(model: AnyModel, query: ItemSearchQuery) -> Body:
    known, name = domains(_first_target(model)), query.domain or model.within(None).domain
    if (place := domain_places(list(known)).get(plain(name))) is None:
        raise TastebridgeError(unknown("domain", name, known))
    ratings, ids = list(known.values())[place]
    return _matches(ids, np.argsort(-ratings.counts("items"), kind="stable"), query)


def _matches(ids: Ids, order: Rows, query: SearchQuery) -> Body:
    text = query.search.casefold()
    rows = (row for row in map(int, order) if text in ids.names[row].casefold() or text in ids.title(row).casefold())
    return {"matches": [{"id": ids.names[row], "title": ids.title(row)} for row in itertools.islice(rows, query.n)]}
