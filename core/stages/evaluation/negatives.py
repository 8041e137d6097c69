"""A published file of the items that test items are ranked among: a list for each user, or for each test item."""

import logging
from typing import Literal, NamedTuple

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.events import Ratings
from tastebridge.core.data.ids import UNKNOWN, Labels
from tastebridge.core.data.reading import RatingRecords, RatingsFile, read_ratings
from tastebridge.core.kernels.sparse import SparseMatrix


class NegativesFile(RatingsFile):
    """On each line, a user or `(user,test item)`, and then any number of items."""

    layout: Literal["rows", "matrix", "lists", "blocks"] | None = "lists"
    implicit: bool = True


class Negatives(NamedTuple):
    """As the fields `negatives` and `row_negatives` of a `Split`."""

    of_users: SparseMatrix
    of_rows: SparseMatrix | None


def read_negatives(file: NegativesFile, target: Ratings, labels: Labels, tested: Mask, relevant: Mask) -> Negatives:
    """Each of the target's rows that is both `tested` and `relevant` must have a list, its own or its user's."""
    if file.layout == "lists":  # An item's place in its list shows where the lines begin.
        file = file.model_copy(update={"columns": {**file.columns, "time": 3}})
    records = read_ratings(file, is_whole=False)
    items, test = labels.items.rows_in(records.items), target.take(tested)
    users, rows = (each[records.users.codes] for each in _first_cells(records, target, tested, labels))
    is_wanted = np.append(test.counts("users") > 0, False)[users]
    if file.layout == "lists":
        rows = _rows_of_repeated_lines(records, users, items, rows, is_wanted, target, tested)

    has_own, has_users = np.zeros(len(target), bool), np.zeros(target.user_count, bool)
    has_own[rows[rows >= 0]] = has_users[users[is_wanted & (rows < 0)]] = True
    needed, strangers = tested & relevant, _unknown_users(records, users)
    if len(lacking := np.flatnonzero(needed & ~has_own & ~has_users[target.users])):
        user, item = labels.users.names[target.users[lacking[0]]], labels.items.names[target.items[lacking[0]]]
        raise TastebridgeError(
            f"{file.origin} has no negatives for {len(lacking):,} of the {needed.sum():,} test rows, "
            f"such as the item {item!r:.60} of {user!r:.60}" + (f". {strangers}" if strangers else "")
        )
    if strangers:
        logging.getLogger("tastebridge").warning(f"{file.origin}: {strangers}, and so are passed over.")
    _report_unknown(records, items, is_wanted)
    kept = is_wanted & (items != UNKNOWN)
    users, items, rows = users[kept], items[kept], rows[kept]
    of_users = _matrix(users, items, target.shape)
    if (test.counts("users")[target.users[has_own]] == 1).all():
        return Negatives(of_users, None)
    # A row without a list of its own gets its user's.
    others = np.flatnonzero(needed & ~has_own)
    inherited = _matrix(users[rows < 0], items[rows < 0], target.shape).take_rows(target.users[others])
    rows, items = np.append(rows[rows >= 0], others[inherited.rows]), np.append(items[rows >= 0], inherited.columns)
    return Negatives(of_users, _matrix(rows, items, (len(target), target.item_count)))


def _matrix(rows: Rows, items: Rows, shape: tuple[int, int]) -> SparseMatrix:
    """Without repeats."""
    return Ratings.from_rows(rows, items, shape).sparse()


def _test_rows(users: Rows, items: Rows, target: Ratings, tested: Mask) -> Rows:
    """Each pair's row in the target if that is tested, or else -1."""
    keys, wanted = target.pair_keys(), users * np.int64(target.item_count) + items
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where((keys[rows] == wanted) & tested[rows] & (users != UNKNOWN) & (items != UNKNOWN), rows, -1)


def _first_cells(records: RatingRecords, target: Ratings, tested: Mask, labels: Labels) -> tuple[Rows, Rows]:
    """For each distinct first cell, its user, and the test row that it names or -1."""
    cells = records.users.names
    users, items = labels.users.rows(cells), np.full(len(cells), UNKNOWN)
    names_pair = np.zeros(len(cells), bool)
    for place in np.flatnonzero(users == UNKNOWN).tolist():
        if pair := _pair_in(cells[place], labels):
            (users[place], items[place]), names_pair[place] = pair, True
    rows = _test_rows(users, items, target, tested)
    is_other = names_pair & (rows < 0) & np.append(target.take(tested).counts("users") > 0, False)[users]
    if is_other.any():
        cell = cells[is_other.argmax()]
        raise TastebridgeError(f"{records.origin} was made for another split: {cell!r:.60} is no test row")
    return users, rows


def _pair_in(cell: str, labels: Labels) -> tuple[int, int] | None:
    """`(user,test item)`, as lines begin in the files of neural collaborative filtering (He et al., 2017).

    Ids may hold commas, so each comma is tried, and a known item is preferred. None if no user is known.
    """
    parts = cell[1:-1].split(",") if cell.startswith("(") and cell.endswith(")") else []
    halves = [(",".join(parts[:at]).strip(), ",".join(parts[at:]).strip()) for at in range(1, len(parts))]
    pairs = [(int(labels.users.rows([user])[0]), int(labels.items.rows([item])[0])) for user, item in halves]
    return max((pair for pair in pairs if pair[0] != UNKNOWN), key=lambda pair: pair[1] != UNKNOWN, default=None)


def _rows_of_repeated_lines(
    records: RatingRecords, users: Rows, items: Rows, rows: Rows, is_wanted: Mask, target: Ratings, tested: Mask
) -> Rows:
    """`rows`, also for users with several lists, each of which must then begin with the test item that it is for.

    Joining such lists would rank each test item among too many. Lines of one item are the rows of a single list.
    """
    assert records.times is not None
    is_first = (np.diff(records.times, prepend=np.inf) <= 0) | (np.diff(records.users.codes, prepend=-1) != 0)
    firsts, lines = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    is_list = (np.bincount(lines) > 1) & is_wanted[firsts] & (rows[firsts] < 0)
    is_repeated = is_list & (np.bincount(users[firsts[is_list]], minlength=target.user_count)[users[firsts]] > 1)
    named = _test_rows(users[firsts], items[firsts], target, tested)
    if (is_unclear := is_repeated & (named < 0)).any():
        user = records.users.names[records.users.codes[firsts[is_unclear.argmax()]]]
        raise TastebridgeError(
            f"{records.origin} has several lists for {user!r:.60}: begin each with `(user,test item)`, or with the "
            "user and then the test item. If it has one negative on each line, set `layout: rows`"
        )
    return np.where(is_repeated[lines], named[lines], rows)


def _unknown_users(records: RatingRecords, users: Rows) -> str:
    """Words on the first cells that name nobody in the dataset, or a blank."""
    if not len(codes := np.unique(records.users.codes[users == UNKNOWN])):
        return ""
    strangers = f"{counted(len(codes), 'ids')} that {agreeing(len(codes), 'is no user', 'are no users')}"
    return f"Lines begin with {strangers}, such as {records.users.names[codes[0]]!r:.60}"


def _report_unknown(records: RatingRecords, items: Rows, is_wanted: Mask) -> None:
    if (unknown := is_wanted & (items == UNKNOWN)).any():
        example = records.items.names[records.items.codes[unknown.argmax()]]
        problem = f"{unknown.sum():,} of the {is_wanted.sum():,} negatives in {records.origin} are not in the dataset"
        if unknown.sum() > is_wanted.sum() / 2:
            raise TastebridgeError(f"{problem}, such as {example!r:.60}: are its items numbered otherwise?")
        logging.getLogger("tastebridge").warning(f"{problem}, such as {example!r:.60}, and so are ranked last.")
