"""What the rules read of the items' attributes."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from tastebridge.core import Dataset, Rows, TastebridgeError
from tastebridge.core.kernels import SparseMatrix, starts_of
from tastebridge.core.scoring import Attributes

T = TypeVar("T")
_KEPT_PER_TABLE = 64
_KEPT: WeakKeyDictionary[Attributes, dict[Hashable, Any]] = WeakKeyDictionary()
_KEEPING = Lock()


def table_with(column: str, data: Dataset) -> Attributes:
    """The attributes of the target's items, which must have this column, and not as vectors."""
    if (table := data.attributes("items")) is None:
        raise TastebridgeError(
            f"unknown attribute {column!r:.100}: the items of '{data.names[0]}' have none; give them `item_attributes`"
        )
    if table.kind(column) == "vector":
        raise TastebridgeError(f"the attribute '{column}' holds vectors, which no rule can use")
    return table


def remembered(table: Attributes, key: Hashable, compute: Callable[[], T]) -> T:
    """So that a rule does not cost every query a pass over the catalogue. What was used longest ago makes room."""
    with _KEEPING:
        kept = _KEPT.setdefault(table, {})
        if key in kept:
            found: T = kept.pop(key)
            kept[key] = found  # Last, so that a stream of rules that are used once does not push it out.
            return found
    found = compute()
    with _KEEPING:
        kept[key] = found
        if len(kept) > _KEPT_PER_TABLE:
            del kept[next(iter(kept))]
    return found


def values_of(table: Attributes, name: str) -> tuple[dict[str, int], SparseMatrix]:
    """A number for each of a column's tags, or else its distinct values; and items x those, with a one where an item
    has it. Jazz is jazz, and 7.0 is 7. The numbers are by case-folded text, which a column of numbers does without.
    """
    return remembered(table, (name, "values"), lambda: _values_of(table, name))


def _values_of(table: Attributes, name: str) -> tuple[dict[str, int], SparseMatrix]:
    codes, numbers = table.codes[name], dict[str, int]()

    def in_any_case(texts: list[str]) -> Rows:
        return np.array([numbers.setdefault(text.casefold(), len(numbers)) for text in texts], np.int32)

    if table.kind(name) == "tags":
        terms, tagged = table.terms(name)
        items, values = tagged.rows, in_any_case(terms)[tagged.columns]
        distinct = np.unique(items.astype(np.int64) * max(len(numbers), 1) + values)
        items, values = np.divmod(distinct, max(len(numbers), 1))
    elif table.kind(name) == "number":
        items = np.flatnonzero(codes >= 0)
        values = np.unique(table.numbers(name)[items], return_inverse=True)[1]
    else:
        items = np.flatnonzero(codes >= 0)
        values = in_any_case(table.levels[name])[codes[items]]
    starts, width = starts_of(np.bincount(items, minlength=len(codes))), int(values.max(initial=len(numbers))) + 1
    return numbers, SparseMatrix(starts, values.astype(np.int32), width, np.ones(len(values), np.float32))
