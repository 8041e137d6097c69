"""From a validated request and a model to the body of a response. The routes reach a model only through here."""

from typing import Any

from tastebridge.core.base.context import Context
from tastebridge.core.base.table import Table
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.model.criteria_tables import GAIN_NOTE
from tastebridge.core.model.history_attributes import AttributeRows
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.model.query import Query, parse_preferences
from tastebridge.core.serving.schemas import (
    AudienceQuery,
    CriteriaQuery,
    ListQuery,
    ListRequest,
    PredictionRequest,
    SimilarQuery,
    VectorsQuery,
    WeightsQuery,
)

Body = dict[str, Any]
# Requests run beside each other, so none takes more than its own thread.
_CONTEXT = Context(threads=1)


def items_by_user(model: AnyModel, users: list[str], query: ListQuery | ListRequest) -> dict[str, list[Body]]:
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
    options: ListQuery | ListRequest,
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
        prefer=parse_preferences(options.prefer) if isinstance(options.prefer, list) else options.prefer,
    )
    table = model.ask(query, _CONTEXT)
    owners, _ = table.columns.pop("user"), table.columns.pop("rank")
    return owners, list(table)


def lists(model: AnyModel, query: ListQuery | ListRequest) -> Body:
    if isinstance(query, ListRequest) and query.new_items:
        items = AttributeRows({each.item: each.attributes for each in query.new_items})
        model = model.within(query.domain).with_history(attributes=items, side="items", context=_CONTEXT)
    if isinstance(query, ListRequest) and query.attributes is not None:
        history, own = [*map(vars, query.history or ())], AttributeRows({ANONYMOUS: query.attributes})
        return {"user": query.user, "items": _items(model, query.user, query, history, own)[1]}
    is_named = query.user is not None or query.prefer is not None
    if isinstance(query, ListRequest) and query.history is not None and (query.history or not is_named):
        return {"user": query.user, "items": _items(model, query.user, query, [*map(vars, query.history)])[1]}
    if isinstance(query, ListQuery) or query.users is None:
        return {"user": query.user, "items": _items(model, query.user, query)[1]}
    found = items_by_user(model, query.users, query)
    return {"lists": [{"user": user, "items": found[user]} for user in query.users]}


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
    figures, rows = population["weight"], population
    if query.user is not None:
        figures = [column[0] for column in model.weights(query.user).columns.values()][1:]
        rows = model.weights(query.user, intervals=True)
        del rows.columns["user"]
    return {
        "user": query.user,
        "weights": dict(zip(population["criterion"], figures, strict=True)),
        "criteria": list(rows),
    }


def item_criteria(model: AnyModel, query: CriteriaQuery) -> Body:
    table = model.item_criteria(query.item, domain=query.domain)
    del table.columns["item"]
    title = table.columns.pop("title", [None])[0]
    return {"item": query.item, "title": title, "criteria": list(table), "note": GAIN_NOTE}
