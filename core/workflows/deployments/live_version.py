"""What a new version is compared with: the live version's settings and training data."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Array, Mask, Rows
from tastebridge.core.base.packing import Packed
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.project.project import Project, unpack_model
from tastebridge.core.stages.evaluation.split import Fold

_SIDES: tuple[Side, ...] = ("users", "items")


@dataclass(frozen=True)
class LiveVersion:
    reference: str
    settings: dict[str, Any]
    data: Dataset
    labels: Labels

    @classmethod
    def read(cls, project: Project, name: str) -> "LiveVersion":
        """The method is left packed, so that a version whose plugin has changed or gone can still be replaced."""
        stored = project.store.models.read(name)
        manifest = json.loads(stored.packed.manifest, object_hook=lambda node: None if _is_component(node) else node)
        model = unpack_model(Packed(json.dumps(manifest).encode(), stored.packed.arrays), project.catalog)
        settings = project.store.runs.get(stored.version.run).config["model"]
        return cls(stored.version.reference, settings, model.predictor.data, model.labels)

    def falls(self, data: Dataset, max_fall: float) -> list[str]:
        """Each count that is smaller in `data` by more than this share."""
        before, now = _counts(self.data), _counts(data)
        return [
            f"{name} from {before[name]:,} to {now[name]:,}"
            for name in before
            if now[name] < (1 - max_fall) * before[name]
        ]

    def on_own_data(self, fold: Fold, labels: Labels) -> Fold:
        """A fold with the test rows of `fold`, and for training the live version's rows that `fold` does not hide.

        The live model itself has learnt most of the test rows, so it is trained again on this fold. A user or item
        that is tested as a newcomer is new here too. Row numbers are those of `labels`, followed by the live
        version's other users and items.
        """
        data, split, new = fold.data, fold.split, fold.data.target
        if data.shared != self.data.shared or (new.values is None) != (self.data.target.values is None):
            return fold  # Another kind of data: only the settings can be compared.
        rows = {side: _continued_rows(self.labels.of(side), labels.of(side)) for side in _SIDES}
        sizes = {side: max(len(labels.of(side)), int(rows[side].max()) + 1) for side in _SIDES}
        live = {side: rows[side][self.data.target.rows_of(side)] for side in _SIDES}

        # Both sets of rows as sorted keys, user * items + item, which is the order of a `Ratings`.
        new_keys = new.users.astype(np.int64) * sizes["items"] + new.items
        live_keys = live["users"].astype(np.int64) * sizes["items"] + live["items"]
        keys = np.union1d(new_keys, live_keys)
        new_at, live_at = np.searchsorted(keys, new_keys), np.searchsorted(keys, live_keys)

        def from_new(column: Array, otherwise: float) -> Array:
            widened = np.full(len(keys), otherwise, column.dtype)
            widened[new_at] = column
            return widened

        learnable = from_new(split.train, True)[live_at]
        for side in _SIDES:
            learnable &= ~_padded(_newcomers(fold, side), sizes[side])[live[side]]
        train = np.zeros(len(keys), bool)
        train[live_at[learnable]] = True
        values = None
        if new.values is not None:
            values = from_new(new.values, 0)
            values[live_at] = self.data.target.rated
            values[new_at[~split.train]] = new.values[~split.train]
        # A stored model keeps no criteria or times, so those of the new rows stand in for them.
        users, items = np.divmod(keys, sizes["items"])
        target = Ratings.from_rows(
            users,
            items,
            (sizes["users"], sizes["items"]),
            values,
            criteria={name: from_new(column, np.nan) for name, column in new.criteria.items()},
            times=None if new.times is None else from_new(new.times, float(np.nanmin(new.times))),
            declared_scale=self.data.target.declared_scale,
            criterion_scales=new.criterion_scales,
        )
        # Without times, the live version's sources cannot be cut as the new ones were.
        sources, shared_rows = self.data.sources, rows[data.shared]
        if split.sources:
            sources, shared_rows = data.sources, np.arange(len(labels.of(data.shared)))
        sources = tuple(_renumbered(source, data.shared, shared_rows, sizes[data.shared]) for source in sources)
        candidates = None if split.candidates is None else _padded(split.candidates, sizes["items"])
        split = replace(split, train=train, test=from_new(split.test, False), candidates=candidates)
        return Fold(Dataset(target, sources, data.shared), split)


def _is_component(node: dict[str, Any]) -> bool:
    return isinstance(node.get("component"), list)


def _counts(data: Dataset) -> dict[str, int]:
    counts: dict[str, int] = {side: int(np.count_nonzero(data.target.counts(side))) for side in _SIDES}
    return counts | {"rows": len(data.target), "source rows": sum(map(len, data.sources))}


def _continued_rows(ids: Ids, numbering: Ids) -> Rows:
    """The row of each id in `numbering`; those that it lacks follow after its last."""
    rows = numbering.rows(ids.names)
    rows[rows < 0] = len(numbering) + np.arange(np.count_nonzero(rows < 0))
    return rows


def _newcomers(fold: Fold, side: Side) -> Mask:
    """The users or items all of whose target rows the split hides."""
    target = fold.data.target
    return np.greater(target.counts(side), 0) & np.equal(target.take(fold.split.train).counts(side), 0)


def _padded(mask: Mask, length: int) -> Mask:
    return np.pad(mask, (0, length - len(mask)))


def _renumbered(source: Ratings, shared: Side, rows: Rows, count: int) -> Ratings:
    if shared == "users":
        users, items, shape = rows[source.users], source.items, (count, source.item_count)
    else:
        users, items, shape = source.users, rows[source.items], (source.user_count, count)
    kept = {name: getattr(source, name) for name in ("criteria", "times", "declared_scale", "criterion_scales")}
    return Ratings.from_rows(users, items, shape, source.values, **kept)
