"""From a checked query to tables of lists, a batch of users at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Rows, runs_of
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.packing import storable
from tastebridge.core.base.table import Table
from tastebridge.core.data.ids import UNKNOWN, Labels
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.model.answers import answer_columns
from tastebridge.core.model.lookup import UserGroup, picked
from tastebridge.core.scoring.top_n import EMPTY
from tastebridge.core.stages.pipeline import RowQuery, every_allowed, list_lengths, make_lists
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
    unknown_candidates: list[str] | None
    """If the query has candidates, those to list last. The others are the allowed items, and are each listed."""
    explain: bool
    refolded: "ListPlan | None" = None
    """If only some of the users have fresh events, the plan that answers for those: the users of its `labels`."""

    @classmethod
    def of(
        cls, groups: list[UserGroup], users: list[str], query: RowQuery, unknown: list[str] | None, explain: bool
    ) -> "ListPlan":
        """`query` has the rows of the first group."""
        plan = cls(groups[0].predictor, groups[0].labels, users, query, unknown, explain)
        if len(groups) > 1:
            rows = np.full(len(users), UNKNOWN, np.int32)
            rows[groups[0].positions] = query.users
            plan.refolded = cls(groups[1].predictor, groups[1].labels, [], query, unknown, explain)
            plan.query = replace(query, users=rows)
        return plan

    @property
    def batch_size(self) -> int:
        allowed = self.query.allowed
        per_user = 0 if self.unknown_candidates is None else int(allowed.sum()) + len(self.unknown_candidates)
        return max(ROWS_PER_BATCH // max(per_user, min(list_lengths(self.query)[0], len(allowed))), 1)

    def for_users(self, names: list[str], rows: Rows) -> "ListPlan":
        return replace(self, users=names, query=replace(self.query, users=rows))

    def batches(self, context: Context) -> Iterator[Table]:
        for batch in context.track(spans(len(self.users), self.batch_size) or [slice(0)], "Recommending"):
            yield self.for_users(self.users[batch], self.query.users[batch]).lists(context)

    def lists(self, context: Context) -> Table:
        if self.refolded is None:
            return self._lists(context)[0]
        refolded_rows, tables, owners = self.refolded.labels.users.rows(self.users), [], []
        parts = (self, self.query.users, refolded_rows < 0), (self.refolded, refolded_rows, refolded_rows >= 0)
        for plan, rows, chosen in parts:
            positions = np.flatnonzero(chosen)
            table, lengths = plan.for_users(picked(self.users, positions), rows[positions])._lists(context)
            tables.append(table)
            owners.append(positions.repeat(lengths))
        return Table.merged(tables, owners)

    def _lists(self, context: Context) -> tuple[Table, list[int]]:
        """With the length of each user's."""
        query, names, unknown = self.query, self.users, self.unknown_candidates
        lists = make_lists(self.predictor, query, context, None if unknown is None else every_allowed)
        items, scores, lengths = lists.items.ravel(), lists.scores.ravel(), [lists.items.shape[1]] * len(names)
        if EMPTY in lists.items[:, -1].tolist():
            filled = lists.items != EMPTY
            items, scores, lengths = lists.items[filled], lists.scores[filled], filled.sum(axis=1).tolist()
        item_names = self.labels.items.names
        columns = {"item": [item_names[item] for item in items.tolist()]}
        if unknown is not None:
            seen = self.predictor.has_had(query.users, lists.items)[lists.items != EMPTY]
            # Each list goes on with as many of the unknown as it has room for.
            extra = np.minimum(query.n - np.array(lengths, np.int64), len(unknown))
            at, added = np.cumsum(lengths, dtype=np.int64).repeat(extra), runs_of(np.zeros_like(extra), extra)
            items, scores = np.insert(items, at, UNKNOWN), np.insert(scores, at, np.nan)
            columns = {
                "item": np.insert(np.array(columns["item"], object), at, np.array(unknown, object)[added]).tolist(),
                "status": np.insert(np.where(seen, "seen", "unseen").astype(object), at, "unknown").tolist(),
            }
            lengths = (lengths + extra).tolist()
        users = query.users.repeat(lengths)
        answers = answer_columns(
            self.predictor, self.labels, users, items, scores, context, self.explain, listed=True, stated=query.stated
        )
        owners = [name for name, length in zip(names, lengths, strict=True) for _ in range(length)]
        ranks = [rank for length in lengths for rank in range(1, length + 1)]
        if sample := self.labels.sample:
            is_complete = (sample.holds(names) & np.array([name != ANONYMOUS for name in names], bool)).repeat(lengths)
            answers["history"] = np.where(is_complete, "complete", "partial").tolist()
        return Table({"user": owners, "rank": ranks, **columns, **answers}), lengths
