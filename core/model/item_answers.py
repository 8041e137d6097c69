"""Answers that start from an item: the items like it, and the users who would want it."""

import logging
from dataclasses import replace

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.table import Table, cells
from tastebridge.core.data.diagnosis.lookalikes import described
from tastebridge.core.data.ids import Ids, Labels, domain_places
from tastebridge.core.data.reading import id_of
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.answers import answer_columns
from tastebridge.core.model.lists import ListPlan
from tastebridge.core.model.lookup import UserGroup, picked
from tastebridge.core.scoring.top_n import EMPTY, TopLists
from tastebridge.core.stages.audience import standard_scores
from tastebridge.core.stages.pipeline import RowQuery, make_lists
from tastebridge.core.stages.predictor import FALLBACK, Predictor
from tastebridge.core.stages.similar import most_similar

SIMILAR_FIELDS = {"domain", "allow", "deny", "own_items", "where", "at_most", "diversity", "rerank"}
"""Those of a `Query` that have a meaning without a user."""
log = logging.getLogger("tastebridge")


def similar_items(plan: ListPlan, item: str | int, domain: str | None, context: Context) -> Table:
    """`plan` is for no users. It brings the filters and rules that hold for any list."""
    place, row = _find_item(plan.predictor, plan.labels, id_of(item), domain)

    def find(predictor: Predictor, query: RowQuery, n: int, context: Context) -> TopLists:
        return most_similar(predictor, place, row, n, query.allowed, context)

    lists = make_lists(plan.predictor, replace(plan.query, users=np.array([-1], np.int32)), context, find)
    listed, ids = lists.items != EMPTY, plan.labels.items
    if not (rows := lists.items[listed].tolist()):
        log.info(f"Nothing is like {id_of(item)!r}: the model knows too little of it, or the filters leave no item.")
    columns = {"rank": [*range(1, len(rows) + 1)], "item": [ids.names[row] for row in rows]}
    titles = {"title": [ids.titles[row] for row in rows]} if ids.titles else {}
    return Table({**columns, "score": cells(lists.scores[listed]), **titles})


def audience_of(plan: ListPlan, changed: list[UserGroup], item: str | int, context: Context) -> Table:
    """Users of whom the model knows nothing are left out, and unless the plan has `repeats` those who have had it.

    `changed` answers for the users who have fresh events.
    """
    predictor, labels, query = plan.predictor, plan.labels, plan.query
    if predictor.has_new_items:
        raise TastebridgeError("an audience needs the model's whole catalogue to compare with, not only new items")
    row = row_of(labels.items, id_of(item), predictor.data.names[0])
    if not query.narrowed(predictor).allowed[row]:
        raise TastebridgeError(f"{id_of(item)!r} has no audience: this model's filters never recommend it")
    if predictor.item_basis(np.array([row]))[0] == FALLBACK:
        raise TastebridgeError(
            f"{id_of(item)!r} has no audience: the model has learnt nothing of it, from events or from attributes"
        )
    if labels.sample:
        log.warning(f"This audience is drawn from the model's sample, {labels.sample.share:.2%} of the users.")
    everyone = np.arange(len(labels.users), dtype=np.int32)
    for group in changed:
        everyone = np.setdiff1d(everyone, labels.users.rows(group.labels.users.names))
    groups = [UserGroup(predictor, labels, everyone, slice(None)), *changed]
    asked = [(group.predictor, group.rows[group.predictor.user_basis(group.rows) != FALLBACK]) for group in groups]
    tables, places = [], []
    found = standard_scores(asked, row, query.n, query.repeats, context)
    for group, (own, users), scores in zip(groups, asked, found, strict=True):
        wanted = ~np.isnan(scores)
        best = np.flatnonzero(wanted)[np.argsort(-scores[wanted], kind="stable")[: query.n]]
        users, items = users[best], np.full(len(best), row, np.int32)
        answers = answer_columns(
            own, group.labels, users, items, own.scores(users, items, context), context, plan.explain
        )
        answers.pop("title", None)
        tables.append(Table({"user": picked(group.labels.users.names, users), **answers, "score": cells(scores[best])}))
        places.append(-scores[best])
    columns = {name: type(column)(column[: query.n]) for name, column in Table.merged(tables, places).columns.items()}
    return Table({"rank": [*range(1, len(columns["user"]) + 1)], **columns})


def _find_item(predictor: Predictor, labels: Labels, name: str, domain: str | None) -> tuple[int, int]:
    """The item's domain and row. Without a `domain` it is the target's, or else that of the one source that has it."""
    if domain is None and name in labels.items:
        return 0, row_of(labels.items, name, "")
    names = predictor.trained_on.names
    places = domain_places(names)
    if domain is not None and plain(str(domain)) not in places:
        raise TastebridgeError(unknown("domain", domain, names))
    catalogues = [labels.items, *labels.sources] if predictor.data.shared == "users" else [labels.items]
    if domain is not None and len(catalogues) > 1:
        place = places[plain(str(domain))]
    else:
        holders = [place for place, ids in enumerate(catalogues) if name in ids] or [0]
        place = holders[0]
        if len(holders) > 1:
            both = " and ".join(f"'{names[holder]}'" for holder in holders)
            raise TastebridgeError(f"{both} each have an item {name!r}: say which domain it is from")
    if place and predictor.has_new_items:
        raise TastebridgeError("new items can be compared only with each other")
    return place, row_of(catalogues[place], name, names[place])


def row_of(ids: Ids, name: str, domain: str) -> int:
    if name in ids:
        return int(ids.rows([name])[0])
    problem = f"the model has no item {name!r:.100} in '{domain}'"
    if pairs := ids.lookalikes.pairs([name]):
        problem += f"; it and one of the model's ids {described(pairs)}"
    elif name and ids.titles and name in ids.titles:
        problem += f"; that is the title of {ids.names[ids.titles.index(name)]!r}"
    raise TastebridgeError(problem)
