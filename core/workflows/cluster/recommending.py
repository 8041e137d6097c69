"""Batch recommendation, a shard of users at a time."""

import contextlib
from collections.abc import Iterator

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.catalog import Catalog, installed_catalog
from tastebridge.core.base.context import Context, spans, using_threads
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Table
from tastebridge.core.model.model import IdList, Model, users_per_batch
from tastebridge.core.workflows.cluster.payload import Payload
from tastebridge.core.workflows.cluster.workers import Lost, Workers


def recommend_on(
    workers: Workers,
    model: Model,
    users: IdList | None = None,
    n: int = 10,
    *,
    allow: IdList | Mask | None = None,
    deny: IdList | None = None,
    explain: bool = False,
    context: Context | None = None,
    catalog: Catalog | None = None,
) -> Iterator[Table]:
    """The tables of `Model.recommend_in_batches`, in order. `catalog` brings the model's plugin files along."""
    context = context or Context()
    with using_threads(context):
        names, allowed = model.user_ids(users), model.allowed(allow, deny)
    # This checks the arguments and reports unknown users, but makes no list until it is iterated.
    local = model.recommend_in_batches(names, n, allow=allowed, explain=explain, context=context)
    if workers.here or not names:
        return local
    shards = spans(len(names), users_per_batch(n, allowed))
    request = (model, allowed, n, explain, context.seed, workers.threads_each(context.threads))
    results = workers.map(_lists, Payload(request, catalog or installed_catalog()), (names[shard] for shard in shards))

    def tables() -> Iterator[Table]:
        with contextlib.closing(results):
            for _, (shard, table) in zip(context.track(shards, "Recommending"), results, strict=True):
                if isinstance(table, Lost):
                    raise TastebridgeError(f"the batch that starts at user '{shard[0]}' failed: {table.reason}")
                yield table

    return tables()


def _lists(payload: Payload, users: list[str]) -> Table:
    model, allowed, n, explain, seed, threads = payload.open()
    table: Table = model.recommend(users, n, allow=allowed, explain=explain, context=Context(seed, threads))
    return table
