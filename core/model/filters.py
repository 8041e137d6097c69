"""Which items may be recommended, by id, and the checks that keep a misread list from letting items through."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.diagnosis.lookalikes import described
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.data.reading.roles import plain

# How a spreadsheet or a data frame writes a whole number that it took for a float: 19.0, 9.78014E+12.
_AS_FLOAT = re.compile(r"\d+\.0+|\d(\.\d+)?[eE]\+\d+")


@storable
@dataclass(frozen=True)
class Filters:
    """A deployment's filters. They may name items that a version of its model does not know."""

    allow: list[str] | None = None
    deny: list[str] | None = None
    set_directly: bool = False
    """They were given to `set_filters`, so the registry may know nothing of them."""
    domains: "dict[str, Filters] | None" = added_field(None)
    """By name, further lists that hold in one domain alone."""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Filters":
        domains = {name: cls(**lists) for name, lists in (fields.get("domains") or {}).items()}
        return cls(**{**fields, "domains": domains or None})

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"allow": self.allow, "deny": self.deny, "set_directly": self.set_directly}
        return fields | ({"domains": {key: own.to_json() for key, own in self.domains.items()}} if self.domains else {})

    def lists_of(self, domain: str | None) -> "Filters":
        """The lists that were given for this domain alone, or with None those for every domain."""
        if domain is None:
            return Filters(self.allow, self.deny)
        return next((own for name, own in (self.domains or {}).items() if plain(name) == plain(domain)), Filters())

    def with_lists(self, domain: str | None, allow: list[str] | None, deny: list[str] | None) -> "Filters":
        if domain is None:
            return replace(self, allow=allow, deny=deny)
        domains = {name: own for name, own in (self.domains or {}).items() if plain(name) != plain(domain)}
        domains |= {} if allow is deny is None else {domain: Filters(allow, deny)}
        return replace(self, domains=dict(sorted(domains.items())) or None)

    @property
    def scopes(self) -> list[str | None]:
        """What `lists_of` has lists for."""
        return [None, *(self.domains or ())]

    def within(self, domain: str) -> "Filters":
        """All that holds in one domain, as one pair of lists."""
        if not self.domains:
            return self
        own = self.lists_of(domain)
        allowed = [set(listed) for listed in (self.allow, own.allow) if listed is not None]
        allow = sorted(set.intersection(*allowed)) if allowed else None
        return Filters(allow, sorted({*(self.deny or ()), *(own.deny or ())}) or None, self.set_directly)

    def mask(self, items: Ids) -> Mask:
        """Which of these items may be recommended."""
        offered = np.full(len(items), self.allow is None)
        for listed, verdict in ((self.allow, True), (self.deny, False)):
            rows = items.rows(listed or ())
            offered[rows[rows >= 0]] = verdict
        return offered

    def denied_rows(self, data: Dataset, labels: Labels, targets: Collection[str]) -> tuple[Rows, ...]:
        """For each domain that has items of its own, those that are denied. Only the `targets` deny any."""
        catalogues = labels.catalogues[: None if data.shared == "users" else 1]
        return tuple(
            ids.rows((self.within(name).deny or ()) if name in targets else ())
            for name, ids in zip(data.names, catalogues, strict=False)
        )

    def ids(self) -> set[str]:
        return {*(self.allow or ()), *(self.deny or ())}


def list_fault(listed: Sequence[str], items: Ids, accepted: Collection[str] = ()) -> str | None:
    """Why a list of items seems not to say what was meant, if it does.

    Unknown ids beside known ones are no fault: an item may be denied before it is in the data. `accepted` ids are
    known to be spelt rightly, though `items` may lack them.
    """
    unknown = [name for name in listed if name not in items and name not in accepted]
    if fault := spelling_fault(unknown, set(listed), items):
        return fault
    if unknown and len(unknown) == len(listed):
        return f"it names no item that the model knows: it has {unknown[0]!r:.60}, and the model {items.names[0]!r:.60}"
    return None


def spelling_fault(unknown: Sequence[str], named: Collection[str], known: Ids) -> str | None:
    """How some `unknown` ids, of all that a list has `named`, seem to be known ones that were saved wrongly."""
    if not unknown:
        return None
    if pairs := [pair for pair in known.lookalikes.pairs(unknown) if pair[1] not in named]:
        return f"its ids and the model's {described(pairs)}"
    if (floats := [*filter(_AS_FLOAT.fullmatch, unknown)]) and not any(map(_AS_FLOAT.fullmatch, known.names)):
        return f"{floats[0]!r:.60} looks like an id that was saved as a decimal number"
    return None


def require_listed(listed: Sequence[str], origin: str) -> None:
    """An empty file is more often a failed export than a wish."""
    if not listed:
        raise TastebridgeError(f"{origin} lists no items; if that is meant, do without the file")
