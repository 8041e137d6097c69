"""Answers for given pairs of a user and an item."""

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.base.table import Table
from tastebridge.core.data.reading import IdColumn
from tastebridge.core.model.answers import answer_columns
from tastebridge.core.model.askers import Askers
from tastebridge.core.model.lookup import rows_of

_IN_ANOTHER_GROUP = -2


def predictions(
    askers: Askers, users: IdColumn, items: IdColumn, explain: bool, interval: float | None, context: Context
) -> Table:
    """A row for each pair, in order."""
    item_rows, tables, positions = rows_of(askers.labels, items.names, "items", "get the fallback"), [], []
    for group in askers.groups(users.names, "get the fallback", context):
        by_name = np.full(len(users.names), _IN_ANOTHER_GROUP, np.int32)
        by_name[group.positions] = group.rows
        positions.append(pairs := np.flatnonzero(by_name[users.codes] != _IN_ANOTHER_GROUP))
        rows = by_name[users.codes[pairs]], item_rows[items.codes[pairs]]
        scores = group.predictor.scores(*rows, context)
        tables.append(Table(answer_columns(group.predictor, group.labels, *rows, scores, context, explain, interval)))
    return Table({"user": users.cells(), "item": items.cells(), **Table.merged(tables, positions).columns})
