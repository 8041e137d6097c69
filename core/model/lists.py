"""From a checked query to tables of lists, a batch of users at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.packing import storable
from tastebridge.core.base.table import Table
from tastebridge.core.data.ids import Labels
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.model.answers import answer_columns
from tastebridge.core.scoring.top_n import EMPTY
from tastebridge.core.stages.pipeline import RowQuery, list_lengths, make_lists
from tastebridge.core.stages.predictor import Predictor

ROWS_PER_BATCH = 100_000


@storable
@dataclass(eq=False, slots=True)
class ListPlan:
    """A query by row number, with all that it takes to answer it here or on a worker."""

    predictor: Predictor
    labels: Labels
    users: list[str]
    query: RowQuery
    has_candidates: bool
    """Whether the allowed items are candidates, and so are each to be scored."""
    explain: bool

    @property
    def batch_size(self) -> int:
        allowed = self.query.allowed
        per_user = int(allowed.sum()) if self.has_candidates else 0
        return max(ROWS_PER_BATCH // max(per_user, min(list_lengths(self.query)[0], len(allowed))), 1)

    def for_users(self, names: list[str], rows: Rows) -> "ListPlan":
        return replace(self, users=names, query=replace(self.query, users=rows))

    def batches(self, context: Context) -> Iterator[Table]:
        for batch in context.track(spans(len(self.users), self.batch_size) or [slice(0)], "Recommending"):
            yield self.for_users(self.users[batch], self.query.users[batch]).lists(context)

    def lists(self, context: Context) -> Table:
        query, names = self.query, self.users
        if self.has_candidates:
            offered = np.flatnonzero(query.allowed).astype(np.int32)
            starts, columns = np.arange(len(names) + 1) * len(offered), np.tile(offered, len(names))
            unscored = SparseMatrix(starts, columns, len(query.allowed), np.zeros(len(columns), np.float32))
            query = replace(query, candidates=unscored)
        lists = make_lists(self.predictor, query, context)
        items, scores, lengths = lists.items.ravel(), lists.scores.ravel(), [lists.items.shape[1]] * len(names)
        if EMPTY in lists.items[:, -1].tolist():
            filled = lists.items != EMPTY
            items, scores, lengths = lists.items[filled], lists.scores[filled], filled.sum(axis=1).tolist()
        users, item_names = query.users.repeat(lengths), self.labels.items.names
        return Table(
            {
                "user": [name for name, length in zip(names, lengths, strict=True) for _ in range(length)],
                "rank": [rank for length in lengths for rank in range(1, length + 1)],
                "item": [item_names[item] for item in items.tolist()],
                **answer_columns(self.predictor, self.labels, users, items, scores, context, self.explain, listed=True),
            }
        )
