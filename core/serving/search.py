"""Finds users and items by part of an id or title."""

import itertools

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.history import domain_places
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.serving.description import domains, first_target
from tastebridge.core.serving.replies import Body
from tastebridge.core.serving.schemas import ItemSearchQuery, SearchQuery


def matching_users(model: AnyModel, query: SearchQuery) -> Body:
    first = first_target(model)
    is_common = query.domain is None and first.predictor.data.shared == "users"
    users = (first if is_common else model.within(query.domain)).labels.users
    return _matches(users, np.arange(len(users)), query)


def matching_items(model: AnyModel, query: ItemSearchQuery) -> Body:
    known, name = domains(first_target(model)), query.domain or model.within(None).domain
    if (place := domain_places(list(known)).get(plain(name))) is None:
        raise TastebridgeError(unknown("domain", name, known))
    ratings, ids = list(known.values())[place]
    return _matches(ids, np.argsort(-ratings.counts("items"), kind="stable"), query)


def _matches(ids: Ids, order: Rows, query: SearchQuery) -> Body:
    text = query.search.casefold()
    rows = (row for row in map(int, order) if text in ids.names[row].casefold() or text in ids.title(row).casefold())
    return {"matches": [{"id": ids.names[row], "title": ids.title(row)} for row in itertools.islice(rows, query.n)]}
