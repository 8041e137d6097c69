"""What a new version is compared with: the live version's settings and training data."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Array, Mask, Rows
from tastebridge.core.base.packing import Packed
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings, Side
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.project.project import Project
from tastebridge.core.project.stored_model import unpack_model
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.split import Split

_SIDES: tuple[Side, ...] = ("users", "items")


@dataclass(frozen=True)
class LiveVersion:
    reference: str
    settings: dict[str, Any]
    data: Dataset
    labels: Labels

    @classmethod
    def read(cls, project: Project, name: str) -> dict[str, "LiveVersion"]:
        """By target. The method is left packed, so that a version whose plugin has changed or gone can be replaced."""
        stored = project.store.models.read(name)
        manifest = json.loads(stored.packed.manifest, object_hook=lambda node: None if _is_component(node) else node)
        model = unpack_model(Packed(json.dumps(manifest).encode(), stored.packed.arrays), project.catalog)
        settings = project.store.runs.get(stored.version.run).config["model"]
        return {
            domain: cls(stored.version.reference, settings, target.predictor.data, target.labels)
            for domain, target in model.targets.items()
        }

    def falls(self, data: Dataset, labels: Labels, max_fall: float) -> list[str]:
        """Each count that is smaller in `data` by more than this share."""
        before, now = _counts(self.data, self.labels), _counts(data, labels)
        return [
            f"{name} from {before[name]:,} to {now[name]:,}"
            for name in before
            if now[name] < (1 - max_fall) * before[name]
        ]

    def on_own_data(self, fold: Fold, labels: Labels) -> Fold:
        """A fold with the test rows of `fold`, and for training the live version's events that `fold` does not hide.

        The live model itself has learnt most of the test rows, so it is trained again on this fold. A user or item
        that is tested as a newcomer is new here too. Row numbers are those of `labels`, followed by the live
        version's other users and items.
        """
        data, split, shared = fold.data, fold.split, fold.data.shared
        if shared != self.data.shared or (data.target.values is None) != (self.data.target.values is None):
            return fold  # Another kind of data: only the settings can be compared.
        rows = {side: _continued_rows(self.labels.of(side), labels.of(side)) for side in _SIDES}
        sizes = {side: max(len(labels.of(side)), int(rows[side].max()) + 1) for side in _SIDES}
        new_rows: dict[Side, Rows] = {side: np.arange(len(labels.of(side))) for side in _SIDES}
        new = _renumbered(data.target, new_rows, sizes)
        new_sources = tuple(_renumbered(each, {shared: new_rows[shared]}, sizes) for each in data.sources)

        own = _renumbered(self.data.target, rows, sizes)
        held_out = new.pair_keys()[~split.train if split.cut is None else split.test]
        if split.cut is None:  # As in the new data, what followed a held-out event goes with it.
            own = own.take(~np.isin(own.pair_keys(), held_out))
        live = _completed(own.events, new)
        hidden = live.is_goal & np.isin(live.pair_keys(), held_out)
        if split.repeats:  # A tested pair's earlier events may be learnt, and the cut hides the rest.
            hidden[:] = False
        if split.cut is None:
            for side in _SIDES:
                hidden |= _padded(_newcomers(fold, side), sizes[side])[live.rows_of(side)]
        sources = tuple(_renumbered(each, {shared: rows[shared]}, sizes) for each in self.data.sources)
        # Without times, the live version's sources cannot be cut as the new ones are.
        if split.cut is not None and any(source.events.times is None for source in sources):
            sources = new_sources
        substitute = Dataset(live.take(~hidden).ratings, sources, shared)
        return Fold(Dataset(new, new_sources, shared), _widened(split, sizes), substitute)


def _is_component(node: dict[str, Any]) -> bool:
    return isinstance(node.get("component"), list)


def _counts(data: Dataset, labels: Labels) -> dict[str, int]:
    """Of a sample, as estimates for all the data. It has a place for every item."""
    counts: dict[str, int] = {side: int(np.count_nonzero(data.target.counts(side))) for side in _SIDES}
    counts |= {"rows": len(data.target), "source rows": sum(map(len, data.sources))}
    if sample := labels.sample:
        return {name: round(count / sample.share) for name, count in counts.items()} | {"items": len(labels.items)}
    return counts


def _continued_rows(ids: Ids, numbering: Ids) -> Rows:
    """The row of each id in `numbering`; those that it lacks follow after its last."""
    rows = numbering.rows(ids.names)
    rows[rows < 0] = len(numbering) + np.arange(np.count_nonzero(rows < 0))
    return rows


def _newcomers(fold: Fold, side: Side) -> Mask:
    """The users or items all of whose target events the split hides. One that keeps a view is no newcomer."""
    learnt = fold.data.with_target_rows(fold.split.train).target.events
    return np.greater(fold.data.target.counts(side), 0) & np.equal(learnt.counts(side), 0)


def _padded(mask: Mask, length: int) -> Mask:
    return np.pad(mask, (0, length - len(mask)))


def _widened(split: Split, sizes: dict[Side, int]) -> Split:
    """The same split with room for further users and items, which it neither cuts nor leaves out."""
    changes: dict[str, Any] = {}
    for name in ("cut", "asked", "until"):
        if isinstance(cut := getattr(split, name), np.ndarray):
            changes[name] = np.pad(cut, (0, sizes["users"] - len(cut)), constant_values=np.inf)
    if split.candidates is not None:
        changes["candidates"] = _padded(split.candidates, sizes["items"])
    if split.left_out is not None:
        changes["left_out"] = tuple(map(_padded, split.left_out, sizes.values()))
    return replace(split, **changes)


def _completed(live: Events, new: Ratings) -> Events:
    """A stored model keeps no criteria, and may have no times, so those of the same pair in the new data stand in."""
    keys, new_keys = live.pair_keys(), new.pair_keys()
    places = np.minimum(np.searchsorted(new_keys, keys), len(new) - 1)
    is_in_new = new_keys[places] == keys

    def from_new(column: Array, otherwise: float) -> Array:
        return np.where(is_in_new, column[places], column.dtype.type(otherwise))

    criteria = {name: from_new(column, np.nan) for name, column in new.criteria.items()}
    times = live.times
    if times is None and new.times is not None:
        times = from_new(new.times, float(np.nanmin(new.times)))
    return replace(live, criteria=criteria, criterion_scales=new.criterion_scales, times=times)


def _renumbered(ratings: Ratings, rows: dict[Side, Rows], sizes: dict[Side, int]) -> Ratings:
    """For each side in `rows`, number `n` becomes `rows[side][n]`, of `sizes[side]` in all."""
    return ratings.events.renumbered(rows, sizes).ratings
