"""A fitted model that speaks in ids."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context, spans, using_threads
from tastebridge.core.base.errors import TastebridgeError, UnsupportedError
from tastebridge.core.base.packing import storable
from tastebridge.core.base.table import Table, cells
from tastebridge.core.data.diagnosis.lookalikes import described
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import UNKNOWN, Ids, Labels
from tastebridge.core.data.reading import (
    HistoryFile,
    IdColumn,
    RatingRecords,
    TableFile,
    id_of,
    read_history,
    read_ids,
    read_pairs,
)
from tastebridge.core.model.answers import answer_columns
from tastebridge.core.model.filters import Filters, list_fault, require_listed
from tastebridge.core.model.history import Rated, number_history, records_of
from tastebridge.core.scoring.top_n import EMPTY
from tastebridge.core.stages.pipeline import RowQuery, make_lists
from tastebridge.core.stages.predictor import Predictor

IdList = Iterable[str | int] | str | int | Path | TableFile
ROWS_PER_BATCH = 100_000
log = logging.getLogger("tastebridge")


@storable
@dataclass(frozen=True, eq=False)
class Model:
    predictor: Predictor
    labels: Labels
    offered: Mask | None = None
    """The items that `filters` leave; a call's own filters narrow them."""
    filters: Filters | None = None

    def with_filters(self, filters: Filters | None) -> "Model":
        """The same model under a deployment's filters, in place of any that it had."""
        return replace(self, offered=filters.mask(self.labels.items) if filters else None, filters=filters)

    def predict(
        self, pairs: object, *, explain: bool = False, interval: float | None = None, context: Context | None = None
    ) -> Table:
        """A row per (user, item) pair, in order. `pairs` is a path, a data frame or a list of tuples."""
        with using_threads(context):
            return self._predict(*read_pairs(validate(TableFile, pairs)), explain, interval, context or Context())

    def predict_ids(
        self,
        users: Sequence[str],
        items: Sequence[str],
        *,
        explain: bool = False,
        interval: float | None = None,
        context: Context | None = None,
    ) -> Table:
        """`predict` for two lists of ids of the same length."""
        if len(users) != len(items):
            raise TastebridgeError(f"{len(users):,} users do not pair up with {len(items):,} items")
        user_column, item_column = (IdColumn(np.arange(len(ids)), [*map(id_of, ids)]) for ids in (users, items))
        return self._predict(user_column, item_column, explain, interval, context or Context())

    def _predict(
        self, users: IdColumn, items: IdColumn, explain: bool, interval: float | None, context: Context
    ) -> Table:
        user_rows = _rows(self.labels.users, users.names, "users", "get the fallback")[users.codes]
        item_rows = _rows(self.labels.items, items.names, "items", "get the fallback")[items.codes]
        scores = self.predictor.scores(user_rows, item_rows, context)
        answers = answer_columns(self.predictor, self.labels, user_rows, item_rows, scores, context, explain, interval)
        return Table({"user": _pick(users.names, users.codes), "item": _pick(items.names, items.codes), **answers})

    def recommend(
        self,
        users: IdList | None = None,
        n: int = 10,
        *,
        allow: IdList | Mask | None = None,
        deny: IdList | None = None,
        explain: bool = False,
        context: Context | None = None,
    ) -> Table:
        """Each user's best `n` items that they have not rated, from `allow` if given and never from `deny`.

        Ids are given as one id, several, or a `Path` to a file of them. Without `users`, everyone gets a list.
        """
        context = context or Context()
        with using_threads(context):
            names, rows, allowed, size = self._request(users, n, allow, deny)
        if len(rows) <= size:
            return self._lists(names, rows, n, allowed, explain, context)
        return Table.joined(self._batches(names, rows, n, allowed, size, explain, context))

    def recommend_in_batches(
        self,
        users: IdList | None = None,
        n: int = 10,
        *,
        allow: IdList | Mask | None = None,
        deny: IdList | None = None,
        explain: bool = False,
        context: Context | None = None,
    ) -> Iterator[Table]:
        """`recommend` in bounded memory: a table for each batch of users."""
        with using_threads(context):
            names, rows, allowed, size = self._request(users, n, allow, deny)
        return self._batches(names, rows, n, allowed, size, explain, context or Context())

    def _request(
        self, users: IdList | None, n: int, allow: IdList | Mask | None, deny: IdList | None
    ) -> tuple[list[str], Rows, Mask, int]:
        """The users' ids and rows, the items allowed, and how many users make a batch."""
        if not isinstance(n, int | np.integer) or n < 1:
            raise TastebridgeError(f"n must be a whole number, at least 1, not {n!r}")
        names, allowed = self.user_ids(users), self.allowed(allow, deny)
        rows = _rows(self.labels.users, names, "users", "get the most popular items")
        return names, rows, allowed, users_per_batch(n, allowed)

    def _batches(
        self, names: list[str], rows: Rows, n: int, allowed: Mask, size: int, explain: bool, context: Context
    ) -> Iterator[Table]:
        for batch in context.track(spans(len(rows), size) or [slice(0)], "Recommending"):
            yield self._lists(names[batch], rows[batch], n, allowed, explain, context)

    def _lists(self, names: list[str], rows: Rows, n: int, allowed: Mask, explain: bool, context: Context) -> Table:
        lists = make_lists(self.predictor, RowQuery(rows, n, allowed), context)
        items, scores, length = lists.items.ravel(), lists.scores.ravel(), lists.items.shape[1]
        lengths = [length] * len(names)
        if EMPTY in lists.items[:, -1].tolist():
            filled = lists.items != EMPTY
            items, scores, lengths = lists.items[filled], lists.scores[filled], filled.sum(axis=1).tolist()
        return Table(
            {
                "user": [name for name, length in zip(names, lengths, strict=True) for _ in range(length)],
                "rank": [rank for length in lengths for rank in range(1, length + 1)],
                "item": _pick(self.labels.items.names, items),
                **answer_columns(self.predictor, self.labels, rows.repeat(lengths), items, scores, context, explain),
            }
        )

    def user_ids(self, users: IdList | None) -> list[str]:
        """The ids that `recommend` would serve, in order."""
        return self.labels.users.names if users is None else _as_text(users, "user", self.labels.users)

    def allowed(self, allow: IdList | Mask | None = None, deny: IdList | None = None) -> Mask:
        """Filters as a mask over the items, which `allow` takes too."""
        if allow is None and deny is None:
            return self._on_offer
        if isinstance(allow, np.ndarray) and allow.dtype == bool:
            if allow.shape != self._on_offer.shape:
                raise TastebridgeError(f"a mask needs an entry for each of the {len(self._on_offer):,} items")
            allowed, allow = allow.copy(), None
        else:
            allowed = np.full(len(self.labels.items), allow is None)
        for listed, verdict in ((allow, True), (deny, False)):
            if listed is not None:
                if isinstance(listed, str) and id_of(listed) not in self.labels.items:
                    raise TastebridgeError(f"the model has no item {listed!r}; give a file of items as a `Path`")
                names = _as_text(listed, "item", self.labels.items)
                if isinstance(listed, Path | TableFile):
                    self._check_list_file(names, validate(TableFile, listed).origin)
                rows = _rows(self.labels.items, names, "items", "are never recommended")
                allowed[rows[rows >= 0]] = verdict
        return allowed & self._on_offer

    def _check_list_file(self, names: list[str], origin: str) -> None:
        require_listed(names, origin)
        accepted = self.filters.ids() if self.filters else set()
        if self.predictor.has_new_items:  # A list for the whole catalogue need not name any of the new items.
            accepted |= {name for name in names if not self.labels.items.lookalikes.pairs([name])}
        if fault := list_fault(names, self.labels.items, accepted):
            raise TastebridgeError(f"{origin} cannot be used as a filter: {fault}")

    @cached_property
    def _on_offer(self) -> Mask:
        return np.ones(len(self.labels.items), bool) if self.offered is None else self.offered

    def with_history(
        self, history: object, *, domain: str | None = None, side: Side = "users", context: Context | None = None
    ) -> "Model":
        """A model whose users (or items) are the newcomers in `history`, a file or frame of their ratings."""
        items = {name for ids in (self.labels.items, *self.labels.sources) for name in ids.names}
        criteria = list(self.predictor.method.criterion_weights())
        with using_threads(context):
            records = read_history(validate(HistoryFile, history), items, criteria)
        return self._with_records(records, domain, side, context)

    def with_rated(self, rows: Sequence[Rated], *, context: Context | None = None) -> "Model":
        """`with_history` for one user, called `new`, from (domain or None, item, rating or None) tuples."""
        return self._with_records(records_of(rows), None, "users", context)

    def _with_records(self, records: RatingRecords, domain: str | None, side: Side, context: Context | None) -> "Model":
        history, newcomers = number_history(records, domain, side, self.predictor.trained_on, self.labels)
        predictor = self.predictor.with_history(history, side, context or Context())
        if side == "items":
            return Model(predictor, replace(self.labels, items=newcomers)).with_filters(self.filters)
        return Model(predictor, replace(self.labels, users=newcomers), self.offered, self.filters)

    def weights(self, users: IdList | None = None) -> Table:
        """How much each criterion matters to each user. An unknown user gets the population's weights."""
        population, names = self.population_weights(), self.user_ids(users)
        rows = _rows(self.labels.users, names, "users", "get the population's weights")
        weights = zip(self.predictor.method.criterion_weights().items(), population["weight"], strict=True)
        columns = {name: cells(np.where(rows < 0, typical, column[rows])) for (name, column), typical in weights}
        return Table(
            {"user": names} | {f"{name}_weight" if name == "user" else name: columns[name] for name in columns}
        )

    def population_weights(self) -> Table:
        """The one set of weights that fits everyone best, with 95% intervals."""
        if not (weights := self.predictor.method.population_weights()):
            raise UnsupportedError("this model has no criteria: fit it with --criteria and a method that weighs them")
        figures = map(cells, np.transpose(list(weights.values())))
        return Table({"criterion": list(weights), **dict(zip(("weight", "low", "high"), figures, strict=True))})


def users_per_batch(n: int, allowed: Mask) -> int:
    return max(ROWS_PER_BATCH // min(n, len(allowed)), 1)


def _as_text(ids: IdList, role: Literal["user", "item"], known: Ids) -> list[str]:
    if isinstance(ids, str):
        return [id_of(ids)]
    if isinstance(ids, Path | TableFile):
        return read_ids(validate(TableFile, ids), role, known)
    return [*map(id_of, ids)] if isinstance(ids, Iterable) else [id_of(ids)]


def _pick(names: Sequence[str], positions: Rows) -> list[str]:
    return [names[position] for position in positions.tolist()]


def _rows(ids: Ids, names: Sequence[str], kind: str, consequence: str) -> Rows:
    rows = ids.rows(names)
    if UNKNOWN in rows.tolist():
        missing = list(dict.fromkeys(_pick(names, np.flatnonzero(rows < 0))))
        examples = ", ".join(map(repr, missing[:3])) + (", ..." if len(missing) > 3 else "")
        log.info(
            f"{len(missing):,} of {len(set(names)):,} {kind} are unknown to the model ({examples}); "
            f"unknown {kind} {consequence}."
        )
        if pairs := ids.lookalikes.pairs(missing[:1000]):
            log.warning(f"Some of them and the model's ids {described(pairs)}.")
    return rows
