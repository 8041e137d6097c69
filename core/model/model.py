"""A fitted model that speaks in ids."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tastebridge.core.base import defaults
from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context, using_threads
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.base.table import Table
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import Labels, domain_places
from tastebridge.core.data.reading import IdColumn, TableFile, id_of, read_pairs
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.askers import NOBODY, Askers
from tastebridge.core.model.criteria import stated_preferences
from tastebridge.core.model.criteria_tables import item_criteria, population_weights, user_weights, weight_intervals
from tastebridge.core.model.event_log import LogView
from tastebridge.core.model.filters import Filters
from tastebridge.core.model.history_reading import HistoryReader
from tastebridge.core.model.history_rows import HistoryRow, records_of
from tastebridge.core.model.item_answers import SIMILAR_FIELDS, audience_of, row_of, similar_items
from tastebridge.core.model.lists import ListPlan
from tastebridge.core.model.lookup import picked
from tastebridge.core.model.offer import Offer
from tastebridge.core.model.predictions import predictions
from tastebridge.core.model.query import IdList, Query, ids_as_text
from tastebridge.core.model.rules import rules_of
from tastebridge.core.model.vectors import vector_table, write_vectors
from tastebridge.core.stages.pipeline import RowQuery
from tastebridge.core.stages.predictor import WARM, Predictor
from tastebridge.core.stages.reranker import Reranker

if TYPE_CHECKING:
    import pyarrow


@storable
@dataclass(frozen=True, eq=False)
class Model:
    predictor: Predictor
    labels: Labels
    offered: Mask | None = None
    """The items that `filters` leave; a call's own filters narrow them."""
    filters: Filters | None = None
    rerankers: tuple[Reranker, ...] = added_field(())
    """A deployment's. They have the last word on every list."""
    fresh: LogView | None = added_field(None)
    """The events that have been stored for it since its fit."""

    def __repr__(self) -> str:
        return (
            f"<Model: {self.predictor.method.name}, {len(self.labels.users):,} users, {len(self.labels.items):,} items>"
        )

    @property
    def domain(self) -> str:
        """The name of the target."""
        return self.predictor.trained_on.names[0]

    @property
    def targets(self) -> dict[str, "Model"]:
        """By name, the model of each domain that it recommends in."""
        return {self.domain: self}

    def within(self, domain: str | None) -> "Model":
        """The model of one target, which is this one."""
        if domain is not None:
            self._require_target(domain)
        return self

    def with_filters(self, filters: Filters | None, targets: Collection[str] = ()) -> "Model":
        """The same model under a deployment's filters, in place of any that it had.

        `targets` names those of its sources in which the deployment recommends too, and so may deny items.
        """
        denied = filters.denied_rows(self.predictor.trained_on, self.labels, {self.domain, *targets}) if filters else ()
        labels, filters = replace(self.labels, denied=denied), filters and filters.within(self.domain)
        return replace(self, labels=labels, offered=filters.mask(labels.items) if filters else None, filters=filters)

    def predict(
        self,
        pairs: object,
        *,
        domain: str | None = None,
        explain: bool = False,
        interval: float | None = None,
        context: Context | None = None,
    ) -> Table:
        """A row per (user, item) pair, in order. `pairs` is a path, a data frame or a list of tuples."""
        self.within(domain)
        with using_threads(context):
            users, items = read_pairs(validate(TableFile, pairs))
            return predictions(self._askers, users, items, explain, interval, context or Context())

    def predict_ids(
        self,
        users: Sequence[str],
        items: Sequence[str],
        *,
        domain: str | None = None,
        explain: bool = False,
        interval: float | None = None,
        context: Context | None = None,
    ) -> Table:
        """`predict` for two lists of ids of the same length."""
        self.within(domain)
        if len(users) != len(items):
            raise TastebridgeError(f"{len(users):,} users do not pair up with {len(items):,} items")
        user_column, item_column = (IdColumn(np.arange(len(ids)), [*map(id_of, ids)]) for ids in (users, items))
        return predictions(self._askers, user_column, item_column, explain, interval, context or Context())

    def recommend(
        self,
        users: IdList | None = None,
        n: int | None = None,
        *,
        allow: IdList | Mask | None = None,
        deny: IdList | None = None,
        explain: bool = False,
        context: Context | None = None,
        **more: Any,
    ) -> Table:
        """Each user's best `n` items that they have not had, from `allow` if given and never from `deny`.

        Ids are given as one id, several, or a `Path` to a file of them. Without `users`, everyone gets a list.
        `more` are further fields of a `Query`.
        """
        return self.ask(Query(users, n, allow=allow, deny=deny, explain=explain, **more), context)

    def recommend_in_batches(
        self, users: IdList | None = None, n: int | None = None, *, context: Context | None = None, **more: Any
    ) -> Iterator[Table]:
        """`recommend` in bounded memory: a table for each batch of users."""
        return self.ask_in_batches(Query(users, n, **more), context)

    def ask(self, query: Query, context: Context | None = None) -> Table:
        """A row for each item of each user's list."""
        context = context or Context()
        plan = self.plan(query, context)
        if len(plan.users) == 1 or len(plan.users) <= plan.batch_size:
            return plan.lists(context)
        return Table.joined(plan.batches(context))

    def ask_in_batches(self, query: Query, context: Context | None = None) -> Iterator[Table]:
        """`ask` in bounded memory. The query is checked at once, and each batch is made when it is wanted."""
        context = context or Context()
        return self.plan(query, context).batches(context)

    def plan(self, query: Query, context: Context) -> ListPlan:
        """Check a query, read its files, fold its history in and number its ids."""
        query.check()
        self.within(query.domain)
        rerankers = self._rerankers_for(query)
        stated = None if query.prefer is None else stated_preferences(query.prefer, self.predictor)
        allowed, n, unknown_ids = self._items_for(query, rerankers, context)
        fallback = "get the most popular or trending items" if stated is None else "get a stranger's list"
        names, groups = self._askers.of(query, fallback, context)
        by_row = RowQuery(groups[0].rows, n, allowed, query.repeats, rerankers=rerankers, stated=stated)
        return ListPlan.of(groups, names, by_row, unknown_ids, query.explain)

    def _rerankers_for(self, query: Query) -> tuple[Reranker, ...]:
        """The query's rules, and then the deployment's."""
        if not (rules := rules_of(query)):
            return self.rerankers
        for reranker in (rerankers := (*rules, *self.rerankers)):
            reranker.check(self.predictor.item_data)
        return rerankers

    def _items_for(
        self, query: Query, rerankers: tuple[Reranker, ...], context: Context
    ) -> tuple[Mask, int, list[str] | None]:
        """The items that may be listed, the lists' length, and if there are candidates, the unknown ones among them."""
        allowed, n, unknown_ids = self._offer.mask, query.n or defaults.LIST_LENGTH, None
        if not (query.allow is query.deny is query.candidates is None):
            with using_threads(context):  # They may be in files.
                allow, deny = self._offer.listed(query.allow), self._offer.listed(query.deny)
                allowed = self._offer.allowed(allow, deny)
                if query.candidates is not None:
                    given, unknown_ids = self._offer.candidates(query.candidates, allow, deny)
                    allowed, n = allowed & given, query.n or max(int(given.sum()) + len(unknown_ids), 1)
        if unknown_ids and (
            query.own_items or any(each.allowed(self.predictor.item_data) is not None for each in rerankers)
        ):
            unknown_ids = []  # Nothing is known of them, so they meet no condition.
        return allowed & self._own_items if query.own_items else allowed, n, unknown_ids

    def similar(
        self,
        item: str | int,
        n: int = defaults.LIST_LENGTH,
        *,
        item_domain: str | None = None,
        context: Context | None = None,
        **more: Any,
    ) -> Table:
        """The `n` items most like an item of any domain. `more` are the domain, filters and rules of a `Query`."""
        if unusable := more.keys() - SIMILAR_FIELDS:
            raise TastebridgeError(unknown("setting", min(unusable), SIMILAR_FIELDS))
        context = context or Context()
        return similar_items(self.plan(Query(NOBODY, n, **more), context), item, item_domain, context)

    def audience(
        self,
        item: str | int,
        n: int = defaults.LIST_LENGTH,
        *,
        domain: str | None = None,
        repeats: bool = False,
        explain: bool = False,
        context: Context | None = None,
    ) -> Table:
        """The `n` users most likely to want an item that they have not had. Their scores compare across users."""
        context, query = context or Context(), Query(NOBODY, n, domain=domain, repeats=repeats, explain=explain)
        return audience_of(self.plan(query, context), self._askers.with_fresh_events, item, context)

    def vectors(
        self, side: Side = "items", *, domain: str | None = None, output: str | Path | None = None
    ) -> "pyarrow.Table":
        """The ids and embeddings of the items or users, as an Arrow table. `output` names a Parquet file for it."""
        offered = self.plan(Query(NOBODY, domain=domain), Context()).query.narrowed(self.predictor).allowed
        table = vector_table(self.predictor, self.labels, side, offered)
        if output is not None:
            write_vectors(table, output)
        return table

    def _require_target(self, domain: str) -> None:
        names = self.predictor.trained_on.names
        if (place := domain_places(names).get(plain(str(domain)))) is None:
            raise TastebridgeError(unknown("domain", domain, names))
        if place:
            raise TastebridgeError(
                f"this model recommends only in its target, '{names[0]}': for lists in '{names[place]}', "
                "fit one that has it as the target"
            )

    def user_ids(self, users: IdList | None) -> list[str]:
        """The ids that `recommend` would serve, in order."""
        return self._askers.ids(users)

    def allowed(self, allow: IdList | Mask | None = None, deny: IdList | None = None) -> Mask:
        """Filters as a mask over the items, which `allow` takes too."""
        return self._offer.allowed(allow, deny)

    @cached_property
    def _own_items(self) -> Mask:
        return np.equal(self.predictor.bases["items"][:-1], WARM)

    @cached_property
    def _offer(self) -> Offer:
        mask = np.ones(len(self.labels.items), bool) if self.offered is None else self.offered
        return Offer(self.labels, mask, self.filters, self.predictor.has_new_items)

    @cached_property
    def _askers(self) -> Askers:
        return Askers(self.predictor, self.labels, self.fresh)

    @property
    def _history_reader(self) -> HistoryReader:
        return HistoryReader(self.predictor, self.labels, self.fresh)

    def with_history(
        self,
        history: object = None,
        *,
        attributes: object = None,
        domain: str | None = None,
        side: Side = "users",
        context: Context | None = None,
    ) -> "Model":
        """A model whose users (or items) are the newcomers in two files or frames: their ratings, and attributes."""
        if side not in ("users", "items"):
            raise TastebridgeError(unknown("side", side, ("users", "items")))
        reader = self._history_reader
        with using_threads(context):
            records = reader.records([]) if history is None and attributes is not None else reader.table(history)
        predictor, labels = reader.folded_in(records, attributes, domain, side, context)
        if side == "items":
            return replace(self, predictor=predictor, labels=labels, fresh=None).with_filters(self.filters)
        return self._with_users(predictor, labels)

    def with_rated(self, rows: Sequence[HistoryRow], *, context: Context | None = None) -> "Model":
        """`with_history` for one user, called `new`, from (domain or None, item, rating or None) tuples.

        A time, an event type and a count may follow. A row may also be a dict, with the keys `item`, `domain`,
        `rating`, `time`, `event` and `count`.
        """
        return self._with_users(*self._history_reader.folded_in(records_of(rows), None, None, "users", context))

    def _with_users(self, predictor: Predictor, labels: Labels) -> "Model":
        return Model(predictor, labels, self.offered, self.filters, self.rerankers)

    def weights(self, users: IdList | None = None, *, domain: str | None = None, intervals: bool = False) -> Table:
        """How much each criterion matters to each user. An unknown user gets the population's weights.

        With `intervals` there is a row for each user and criterion, which says how well the weight is known.
        """
        names, table = self.within(domain).user_ids(users), weight_intervals if intervals else user_weights
        groups = self._askers.groups(names, "get the population's weights", Context())
        tables = [table(group.predictor, picked(names, group.positions), group.rows) for group in groups]
        rows_each, places = sum(map(len, tables)) // max(len(names), 1), np.arange(len(names))
        return Table.merged(tables, [places[group.positions].repeat(rows_each) for group in groups])

    def item_criteria(self, items: IdList | None = None, *, domain: str | None = None) -> Table:
        """Each item's rating on each criterion, and the gain in its overall rating that is associated with each."""
        ids = self.within(domain).labels.items
        rows = None if items is None else [row_of(ids, name, self.domain) for name in ids_as_text(items, "item", ids)]
        return item_criteria(self.predictor, ids, rows)

    def population_weights(self, *, domain: str | None = None) -> Table:
        """The one set of weights that fits everyone best, with 95% intervals."""
        return population_weights(self.within(domain).predictor)
