"""The items that a model may list: what its deployment's filters leave, narrowed by a query's own."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.data.reading import TableFile, id_of
from tastebridge.core.model.filters import Filters, list_fault, require_listed
from tastebridge.core.model.lookup import rows_of
from tastebridge.core.model.query import IdList, ids_as_text


@dataclass(frozen=True, eq=False)
class Offer:
    labels: Labels
    mask: Mask
    """The items that `filters` leave."""
    filters: Filters | None
    is_of_new_items: bool
    """Whether the items are a history's newcomers, and not the catalogue."""

    def allowed(self, allow: IdList | Mask | None, deny: IdList | None) -> Mask:
        if allow is None and deny is None:
            return self.mask
        if _is_mask(allow):
            if allow.shape != self.mask.shape:
                raise TastebridgeError(f"a mask needs an entry for each of the {len(self.mask):,} items")
            allowed, allow = allow.copy(), None
        else:
            allowed = np.full(len(self.mask), allow is None)
        for listed, verdict in ((allow, True), (deny, False)):
            if listed is not None:
                rows = rows_of(self.labels, self.listed(listed), "items", "are never recommended")
                allowed[rows[rows >= 0]] = verdict
        return allowed & self.mask

    def candidates(self, candidates: IdList | Mask, allow: Any, deny: Any) -> tuple[Mask, list[str]]:
        """The known ones as a mask, and the ids of the others that no filter keeps out. The filters are as `listed`."""
        if _is_mask(candidates):
            return self.allowed(candidates, None), []
        names = ids_as_text(candidates, "item", self.labels.items)
        rows, known = rows_of(self.labels, names, "items", "come last"), np.zeros_like(self.mask)
        known[rows[rows >= 0]] = True
        own = Filters([] if _is_mask(allow) else allow, None if _is_mask(deny) else deny)
        unknown = Ids([name for name in dict.fromkeys(names) if name not in self.labels.items])
        kept = own.mask(unknown) & (self.filters or Filters()).mask(unknown)
        return known, [*compress(unknown.names, kept)]

    def listed(self, listed: IdList | Mask | None) -> Any:
        """A filter as a list of ids, with any file read and checked. A mask, or None, stays as it is."""
        if listed is None or _is_mask(listed):
            return listed
        if isinstance(listed, str) and id_of(listed) not in self.labels.items:
            raise TastebridgeError(f"the model has no item {listed!r}; give a file of items as a `Path`")
        names = ids_as_text(listed, "item", self.labels.items)
        if isinstance(listed, Path | TableFile):
            self._check_file(names, validate(TableFile, listed).origin)
        return names

    def _check_file(self, names: list[str], origin: str) -> None:
        require_listed(names, origin)
        accepted = self.filters.ids() if self.filters else set()
        if self.is_of_new_items:  # A list for the whole catalogue need not name any of the new items.
            accepted |= {name for name in names if not self.labels.items.lookalikes.pairs([name])}
        if fault := list_fault(names, self.labels.items, accepted):
            raise TastebridgeError(f"{origin} cannot be used as a filter: {fault}")


def _is_mask(given: object) -> TypeGuard[Mask]:
    return isinstance(given, np.ndarray) and given.dtype == bool
