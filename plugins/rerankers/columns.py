"""What the rules read of the items' attributes."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from tastebridge.core import Dataset, TastebridgeError
from tastebridge.core.scoring import Attributes

T = TypeVar("T")
_KEPT_PER_TABLE = 64
_KEPT: WeakKeyDictionary[Attributes, dict[Hashable, Any]] = WeakKeyDictionary()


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
    """Each query builds its rules anew, and must not pay for a pass over the catalogue each time."""
    kept = _KEPT.setdefault(table, {})
    if (found := kept.get(key)) is None:
        if len(kept) >= _KEPT_PER_TABLE:
            kept.clear()
        found = kept[key] = compute()
    return found
