"""One division of a dataset's rows into training and test."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Array, Mask, Rows
from tastebridge.core.base.packing import storable
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings, Side, other
from tastebridge.core.data.ids import UNKNOWN


@storable
@dataclass(frozen=True, eq=False)
class Split:
    """Masks over the target's rows. A row in neither is not learnt, not tested and not offered as a candidate."""

    train: Mask
    test: Mask
    condition: str = ""
    """Splits with the same condition, such as `fraction=0.2`, are repeats of each other and are averaged."""
    candidates: Mask | None = None
    """The items that lists are made from; by default all."""
    sources: tuple[Mask, ...] = ()
    """For each source, the rows that may be learnt; by default all."""

    def __post_init__(self) -> None:
        if (self.train & self.test).any():
            raise ValueError("a split has rows that are both training and test")

    @classmethod
    def cold(cls, data: Dataset, hidden: Mask, condition: str = "") -> "Split":
        """Test on the rows of the `hidden` shared users or items, less those whose other side would be unknown too."""
        train = ~hidden[data.target.rows_of(data.shared)]
        partners = data.target.rows_of(other(data.shared))
        trained = np.bincount(partners[train], minlength=len(data.target.counts(other(data.shared)))) > 0
        # New items compete with each other: against the whole catalogue every list would measure the warm ones.
        return cls(train, ~train & trained[partners], condition, hidden if data.shared == "items" else None)


@storable
@dataclass(frozen=True, eq=False)
class SmallSplit:
    """A split at a bit per row, for holding many and for sending."""

    rows: int
    train: Array
    test: Array
    condition: str
    candidates: Mask | None

    @classmethod
    def of(cls, split: Split) -> "SmallSplit":
        target = (len(split.train), np.packbits(split.train), np.packbits(split.test))
        if all(kept.all() for kept in split.sources):
            return SmallSplit(*target, split.condition, split.candidates)
        sources = tuple((len(kept), np.packbits(kept)) for kept in split.sources)
        return _SmallSplitOfSources(*target, split.condition, split.candidates, sources)

    def expanded(self) -> Split:
        return Split(_mask(self.rows, self.train), _mask(self.rows, self.test), self.condition, self.candidates)


@storable
@dataclass(frozen=True, eq=False)
class _SmallSplitOfSources(SmallSplit):
    """A record of its own, since every field is hashed and stored runs are matched by their splits' hash."""

    sources: tuple[tuple[int, Array], ...]

    def expanded(self) -> Split:
        return replace(super().expanded(), sources=tuple(_mask(rows, bits) for rows, bits in self.sources))


def _mask(rows: int, bits: Array) -> Mask:
    return np.unpackbits(bits, count=rows).view(bool)


@dataclass(frozen=True, eq=False)
class Fold:
    """A split applied to its dataset. The model trains on renumbered data that holds no trace of the other rows."""

    data: Dataset
    split: Split

    @cached_property
    def _visible(self) -> Dataset:
        sources = self.data.sources
        if self.split.sources:
            cuts = zip(sources, self.split.sources, strict=True)
            sources = tuple(_cut(source, kept, self.data.shared) for source, kept in cuts)
        return replace(self.data.with_target_rows(self.split.train), sources=sources)

    @cached_property
    def training(self) -> Dataset:
        return self._visible.compacted()

    @cached_property
    def test(self) -> Ratings:
        """The test rows without their criteria, numbered as the whole dataset is."""
        return self.data.target.with_values(self.data.target.values).take(self.split.test)

    def model_rows(self, side: Side) -> Rows:
        """The model's row for each of the dataset's users or items."""
        known = self._visible.known(side)
        return np.where(known, np.cumsum(known) - 1, UNKNOWN).astype(np.int32)

    def tie_seeds(self) -> Rows:
        """For each user, the number that orders their tied items. Users met only in cut source rows do not shift it."""
        counted = np.ones(self.data.target.user_count, bool)
        if self.split.sources:
            counted = self._visible.with_target(self.data.target).known("users")
        seeds: Rows = np.cumsum(counted) - 1
        return seeds

    def history_lengths(self) -> Rows:
        """How many ratings the model had from each of the dataset's users, in any domain."""
        domains = (self._visible.target, *(self._visible.sources if self.data.shared == "users" else ()))
        lengths: Rows = np.sum([domain.counts("users") for domain in domains], axis=0)
        return lengths


def _cut(source: Ratings, kept: Mask, shared: Side) -> Ratings:
    """The kept rows, with the side that is not shared renumbered to those who still have one."""
    rows = source.take(kept)
    used = {shared: np.ones(len(rows.counts(shared)), bool), other(shared): Dataset(rows).known(other(shared))}
    return rows.without_unused(used["users"], used["items"])
