"""The candidates of a query that the model has never seen, which a re-ranked list still returns."""

from collections.abc import Sequence

from tastebridge.core.data.ids import Ids
from tastebridge.core.model.filters import Filters


def unknown_candidates(candidates: Sequence[str], items: Ids, filters: Sequence[Filters | None]) -> list[str]:
    """Each once, in the order given, less those that a filter keeps out."""
    unknown = Ids([name for name in dict.fromkeys(candidates) if name not in items])
    for each in filter(None, filters):
        unknown = Ids([name for name, kept in zip(unknown.names, each.mask(unknown), strict=True) if kept])
    return unknown.names
