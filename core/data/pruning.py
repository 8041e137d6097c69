"""Leaving out users and items that have few ratings."""

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.data.events import Events, Ratings
from tastebridge.core.data.reading import RatingRecords


def k_core_rows(records: RatingRecords, least: int, counted: Mask) -> Mask:
    """The rows left when users and items with fewer than `least` distinct `counted` rows go, until none has."""
    users, items = records.users, records.items
    pairs = Ratings.from_rows(users.codes[counted], items.codes[counted], (len(users.names), len(items.names)))
    gone_users, gone_items = below_k_core(pairs, least)
    kept: Mask = ~gone_users[users.codes] & ~gone_items[items.codes]
    return kept


def below_k_core(pairs: Events, least: int) -> tuple[Mask, Mask]:
    """The users and the items that go, given a row per pair. Those that have no row stay."""
    partners = [pairs.matrix(), pairs.by("items").matrix()]
    left = [pairs.counts("users").copy(), pairs.counts("items").copy()]
    gone = [(counts > 0) & (counts < least) for counts in left]
    waiting: list[Rows] = [np.flatnonzero(mask) for mask in gone]
    # Only the partners of those just dropped are looked at, so a long chain of drops stays linear.
    while any(map(len, waiting)):
        for side, across in ((0, 1), (1, 0)):
            touched, lost = np.unique(partners[side][waiting[side]].indices, return_counts=True)
            left[across][touched] -= lost
            falling = touched[(left[across][touched] < least) & ~gone[across][touched]]
            gone[across][falling] = True
            waiting[side], waiting[across] = falling[:0], np.concatenate([waiting[across], falling])
    return gone[0], gone[1]
