"""One division of the target's rows into training and test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core.arrays import Array, Mask, Rows
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import UNKNOWN
from tastebridge.core.data.ratings import Ratings, Side
from tastebridge.core.packing import storable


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

    def __post_init__(self) -> None:
        if (self.train & self.test).any():
            raise ValueError("a split has rows that are both training and test")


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
        return cls(
            len(split.train), np.packbits(split.train), np.packbits(split.test), split.condition, split.candidates
        )

    def expanded(self) -> Split:
        train, test = (np.unpackbits(bits, count=self.rows).view(bool) for bits in (self.train, self.test))
        return Split(train, test, self.condition, self.candidates)


@dataclass(frozen=True, eq=False)
class Fold:
    """A split applied to its dataset. The model trains on renumbered data that holds no trace of the other rows."""

    data: Dataset
    split: Split

    @cached_property
    def _visible(self) -> Dataset:
        return self.data.with_target(self.data.target.take(self.split.train))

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

    def history_lengths(self) -> Rows:
        """How many ratings the model had from each of the dataset's users, in any domain."""
        domains = (self._visible.target, *(self.data.sources if self.data.shared == "users" else ()))
        lengths: Rows = np.sum([domain.counts("users") for domain in domains], axis=0)
        return lengths
