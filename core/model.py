"""A fitted model that speaks in ids."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tastebridge.core.arrays import Mask, Rows
from tastebridge.core.config import validate
from tastebridge.core.context import Context, spans
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.packing import storable
from tastebridge.core.predictor import BASES, Predictor
from tastebridge.core.reading import TableFile, read_ids, read_pairs
from tastebridge.core.table import Table, cells
from tastebridge.core.topn import EMPTY

IdList = Iterable[str | int] | str | int | Path
ROWS_PER_BATCH = 100_000


@storable
@dataclass(frozen=True, eq=False)
class Model:
    predictor: Predictor
    labels: Labels

    def predict(self, pairs: object, *, context: Context | None = None) -> Table:
        """A row per (user, item) pair, in order. `pairs` is a path, a data frame or a list of tuples."""
        context = context or Context()
        user_column, item_column = read_pairs(validate(TableFile, pairs))
        users = _rows(self.labels.users, user_column.names, "users", "get the fallback")[user_column.codes]
        items = _rows(self.labels.items, item_column.names, "items", "get the fallback")[item_column.codes]
        return Table(
            {
                "user": _pick(user_column.names, user_column.codes),
                "item": _pick(item_column.names, item_column.codes),
                **self._answers(users, items, cells(self.predictor.scores(users, items, context)), context),
            }
        )

    def recommend(
        self,
        users: IdList | None = None,
        n: int = 10,
        *,
        allow: IdList | None = None,
        deny: IdList | None = None,
        context: Context | None = None,
    ) -> Table:
        """Each user's best `n` items that they have not rated, from `allow` if given and never from `deny`.

        Ids are given as one id, several, or a `Path` to a file of them. Without `users`, everyone gets a list.
        """
        return Table.joined(self.recommend_in_batches(users, n, allow=allow, deny=deny, context=context))

    def recommend_in_batches(
        self,
        users: IdList | None = None,
        n: int = 10,
        *,
        allow: IdList | None = None,
        deny: IdList | None = None,
        context: Context | None = None,
    ) -> Iterator[Table]:
        """`recommend` in bounded memory: a table for each batch of users."""
        if n < 1:
            raise TastebridgeError(f"n must be at least 1, not {n}")
        context = context or Context()
        names = self.labels.users.names if users is None else _as_text(users, "user", self.labels.users)
        rows = _rows(self.labels.users, names, "users", "get the most popular items")
        allowed = self._allowed(allow, deny)
        batches = spans(len(rows), max(ROWS_PER_BATCH // min(n, len(allowed)), 1)) or [slice(0)]
        return (
            self._lists(names[batch], rows[batch], n, allowed, context)
            for batch in context.track(batches, "Recommending")
        )

    def _lists(self, names: list[str], rows: Rows, n: int, allowed: Mask, context: Context) -> Table:
        lists = self.predictor.top(rows, n, allowed, context)
        positions, ranks = np.nonzero(lists.items != EMPTY)
        items = lists.items[positions, ranks]
        return Table(
            {
                "user": _pick(names, positions),
                "rank": (ranks + 1).tolist(),
                "item": _pick(self.labels.items.names, items),
                **self._answers(rows[positions], items, cells(lists.scores[positions, ranks]), context),
            }
        )

    def _answers(self, users: Rows, items: Rows, scores: list[float | None], context: Context) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {
            "rating": cells(self.predictor.ratings(users, items, context)),
            "score": scores,
            "basis": _pick(BASES, self.predictor.basis(users, items)),
        }
        if titles := self.labels.items.titles:
            columns["title"] = [titles[item] if item >= 0 else "" for item in items.tolist()]
        return columns

    def _allowed(self, allow: IdList | None, deny: IdList | None) -> Mask:
        allowed = np.full(len(self.labels.items), allow is None)
        for listed, verdict in ((allow, True), (deny, False)):
            if listed is not None:
                rows = _rows(
                    self.labels.items, _as_text(listed, "item", self.labels.items), "items", "are never recommended"
                )
                allowed[rows[rows >= 0]] = verdict
        return allowed


def _as_text(ids: IdList, role: Literal["user", "item"], known: Ids) -> list[str]:
    if isinstance(ids, Path):
        return read_ids(validate(TableFile, ids), role, known)
    return [str(name) for name in ids] if isinstance(ids, Iterable) and not isinstance(ids, str) else [str(ids)]


def _pick(names: Sequence[str], positions: Rows) -> list[str]:
    return [names[position] for position in positions.tolist()]


def _rows(ids: Ids, names: list[str], kind: str, consequence: str) -> Rows:
    rows = ids.rows(names)
    if len(missing := np.flatnonzero(rows < 0)):
        examples = ", ".join(map(repr, _pick(names, missing[:3]))) + (", ..." if len(missing) > 3 else "")
        logging.getLogger("tastebridge").info(
            f"{len(missing):,} of {len(names):,} {kind} are unknown to the model ({examples}); "
            f"unknown {kind} {consequence}."
        )
    return rows
