"""Batch recommendation, a shard of users at a time."""

import contextlib
from collections.abc import Iterator
from typing import Any

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.catalog import Catalog, installed_catalog
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Table
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.model.query import IdList, Query
from tastebridge.core.workflows.cluster.payload import Payload
from tastebridge.core.workflows.cluster.workers import Lost, Workers


def recommend_on(
    workers: Workers,
    model: AnyModel,
    users: IdList | None = None,
    n: int | None = None,
    *,
    context: Context | None = None,
    catalog: Catalog | None = None,
    **more: Any,
) -> Iterator[Table]:
    """The tables of `Model.recommend_in_batches`, in order. `catalog` brings the model's plugin files along."""
    context = context or Context()
    query = Query(users, n, **more)
    plan = model.within(query.domain).plan(query, context)
    if workers.here or not plan.users:
        return plan.batches(context)
    shards, rows = spans(len(plan.users), plan.batch_size), plan.query.users
    shared = (plan.for_users([], rows[:0]), context.seed, workers.threads_each(context.threads))
    jobs = ((plan.users[shard], rows[shard]) for shard in shards)
    results = workers.map(_lists, Payload(shared, catalog or installed_catalog()), jobs)

    def tables() -> Iterator[Table]:
        with contextlib.closing(results):
            for _, ((names, _), table) in zip(context.track(shards, "Recommending"), results, strict=True):
                if isinstance(table, Lost):
                    raise TastebridgeError(f"the batch that starts at user '{names[0]}' failed: {table.reason}")
                yield table

    return tables()


def _lists(payload: Payload, users: tuple[list[str], Rows]) -> Table:
    plan, seed, threads = payload.open()
    table: Table = plan.for_users(*users).lists(Context(seed, threads))
    return table
