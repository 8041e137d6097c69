"""One division of a dataset into training and test."""

from dataclasses import dataclass, fields

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Mask
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Side, other
from tastebridge.core.kernels.sparse import SparseMatrix

Cut = float | Floats
"""A time for everyone, or one for each of the target's users. An event at that very time is before the cut."""


@storable
@dataclass(frozen=True, eq=False)
class Split:
    """Masks over the target's rows. A row in neither is not learnt and not tested. `Split.at` makes one by time."""

    train: Mask
    test: Mask
    condition: str = ""
    """Splits with the same condition, such as `fraction=0.2`, are repeats of each other and are averaged."""
    candidates: Mask | None = None
    """The items that lists are made from; by default all."""
    cut: Cut | None = None
    """No event after it is learnt, in any domain."""
    asked: Cut | None = None
    """A later cut. The trained model is handed each user's events up to it as a history, and tested on what follows."""
    until: Cut | None = None
    """No event after it is tested."""
    left_out: tuple[Mask, Mask] | None = None
    """The users and the items none of whose target events are learnt."""
    repeats: bool = False
    """With a cut: a pair that was met before it is tested too if it is met again, and so may be in both masks."""
    validation: Mask | None = None
    """Rows in neither mask that tuning scores its candidates on."""
    negatives: SparseMatrix | None = None
    """A row per user: the only items that their relevant ones are ranked among."""
    row_negatives: SparseMatrix | None = None
    """A row per row of the target, where each test item meets only some of its user's `negatives`."""

    def __post_init__(self) -> None:
        if not (self.repeats and self.cut is not None) and (self.train & self.test).any():
            raise ValueError("a split has rows that are both training and test")
        if self.validation is not None and (self.validation & (self.train | self.test)).any():
            raise ValueError("a split has validation rows that are also training or test")

    @classmethod
    def cold(cls, data: Dataset, hidden: Mask, condition: str = "", side: Side | None = None) -> "Split":
        """Test on the rows of the `hidden` users or items, less those whose other side would be unknown too.

        They are of the shared side, unless `side` is given.
        """
        side = side or data.shared
        train = ~hidden[data.target.rows_of(side)]
        partners = data.target.rows_of(other(side))
        trained = np.bincount(partners[train], minlength=len(data.target.counts(other(side)))) > 0
        # New items compete with each other: against the whole catalogue every list would measure the warm ones.
        candidates, left_out = hidden if side == "items" else None, None
        if data.target.log is not None and not (side == data.shared and data.in_source[hidden].all()):
            # Their other events, such as views, go too. Those who are in a source lose them anyway.
            left_out = (hidden, np.zeros_like(trained)) if side == "users" else (np.zeros_like(trained), hidden)
        return cls(train, ~train & trained[partners], condition, candidates, left_out=left_out)

    @classmethod
    def at(
        cls,
        data: Dataset,
        cut: Cut,
        *,
        asked: Cut | None = None,
        until: Cut | None = None,
        condition: str = "",
        repeats: bool = False,
    ) -> "Split":
        """Learn the events up to `cut`, and test on the pairs that first occur after it.

        A pair with events on both sides is learnt as it stood at the cut. Only with `repeats` is it tested,
        since otherwise no list would offer it.
        """
        target, goals = data.target, data.target.events.goals
        counts = np.ones(len(goals), bool) if target.values is None or goals.values is None else ~np.isnan(goals.values)
        start = cut if asked is None else asked
        later = counts & is_before(goals, np.inf if until is None else until) & ~np.isnan(_times(goals))
        test = _has_event(target, goals, later & ~is_before(goals, start))
        if not repeats:
            test = test & ~_has_event(target, goals, is_before(goals, start))
        return cls(
            _has_event(target, goals, is_before(goals, cut)), test, condition, None, cut, asked, until, repeats=repeats
        )


def is_before(events: Events, cut: Cut) -> Mask:
    """An event with a blank time may be from after the cut, so it is before none but an infinite one."""
    limits = cut[events.users] if isinstance(cut, np.ndarray) else cut
    before: Mask = (_times(events) <= limits) | (limits == np.inf)
    return before


def _times(events: Events) -> Floats:
    return np.full(len(events), np.nan) if events.times is None else events.times


def _has_event(pairs: Events, events: Events, chosen: Mask) -> Mask:
    return chosen if events is pairs else np.isin(pairs.pair_keys(), events.pair_keys()[chosen])


@storable
@dataclass(frozen=True, eq=False)
class SmallSplit:
    """A split at a bit per row, for holding many and for sending. Stored runs are matched by its fingerprint."""

    rows: int
    train: Array
    test: Array
    condition: str
    candidates: Mask | None
    cut: Cut | None = added_field(None)
    asked: Cut | None = added_field(None)
    until: Cut | None = added_field(None)
    left_out: tuple[Mask, Mask] | None = added_field(None)
    repeats: bool = added_field(False)
    validation: Mask | None = added_field(None)
    negatives: SparseMatrix | None = added_field(None)
    row_negatives: SparseMatrix | None = added_field(None)

    @classmethod
    def of(cls, split: Split) -> "SmallSplit":
        others = (getattr(split, name) for name in _UNPACKED)
        return cls(len(split.train), np.packbits(split.train), np.packbits(split.test), *others)

    def expanded(self) -> Split:
        train, test = (np.unpackbits(bits, count=self.rows).view(bool) for bits in (self.train, self.test))
        return Split(train, test, *(getattr(self, name) for name in _UNPACKED))


_UNPACKED = [field.name for field in fields(Split) if field.name not in ("train", "test")]
