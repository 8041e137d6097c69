"""A published list of the items that each user's test items are ranked among."""

import logging
import re
from typing import Literal

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.events import Ratings
from tastebridge.core.data.ids import UNKNOWN, Labels
from tastebridge.core.data.reading import RatingsFile, read_ratings
from tastebridge.core.kernels.sparse import SparseMatrix

_TEST_PAIR = re.compile(r"\((.+?),\s*(.+)\)")
"""How the files of neural collaborative filtering (He et al., 2017) begin a line: `(user,test item)`."""


class NegativesFile(RatingsFile):
    """On each line, a user and then any number of items."""

    layout: Literal["rows", "matrix", "lists", "blocks"] | None = "lists"
    implicit: bool = True


def read_negatives(file: NegativesFile, target: Ratings, labels: Labels, tested: Mask) -> SparseMatrix:
    """Users x items, for the users of the target's `tested` rows, each of whom must have a list."""
    records = read_ratings(file, is_whole=False)
    users = _user_rows(records.users.names, file.origin, target.take(tested), labels)[records.users.codes]
    items, is_tested = labels.items.rows_in(records.items), target.take(tested).counts("users") > 0
    wanted = np.append(is_tested, False)[users]
    users, items = users[wanted], items[wanted]
    if len(lacking := np.setdiff1d(np.flatnonzero(is_tested), users)):
        raise TastebridgeError(
            f"{file.origin} has no negatives for {len(lacking):,} of the {is_tested.sum():,} test users, "
            f"such as {labels.users.names[lacking[0]]!r:.60}"
        )
    known = items != UNKNOWN
    if not known.all():
        example = records.items.names[records.items.codes[wanted][known.argmin()]]
        problem = f"{(~known).sum():,} of the {len(known):,} negatives in {file.origin} are not in the dataset"
        if known.mean() < 0.5:
            raise TastebridgeError(f"{problem}, such as {example!r:.60}: are its items numbered otherwise?")
        logging.getLogger("tastebridge").warning(f"{problem}, such as {example!r:.60}, and so are ranked last.")
    return Ratings.from_rows(users[known], items[known], target.shape).sparse()


def _user_rows(names: list[str], origin: str, test: Ratings, labels: Labels) -> Rows:
    """The user of each first cell. One that also names a test item must name the split's."""
    rows = labels.users.rows(names)
    matches = (_TEST_PAIR.fullmatch(name) if row == UNKNOWN else None for name, row in zip(names, rows, strict=True))
    pairs = {place: match.groups() for place, match in enumerate(matches) if match}
    users, items = (
        ids.rows(pair[side] for pair in pairs.values()) for side, ids in enumerate((labels.users, labels.items))
    )
    rows[list(pairs)] = users
    is_tested = np.append(test.counts("users") > 0, False)[users]
    is_other = is_tested & ((items == UNKNOWN) | ~np.isin(users * np.int64(test.item_count) + items, test.pair_keys()))
    if is_other.any():
        cell = names[list(pairs)[is_other.argmax()]]
        raise TastebridgeError(f"{origin} was made for another split: {cell!r:.60} is no test row")
    if (lists := np.bincount(users[is_tested], minlength=1)).max() > 1:
        user = labels.users.names[lists.argmax()]
        raise TastebridgeError(f"{origin} has a list for each test item of {user!r:.60}, but a user can have only one")
    return rows
