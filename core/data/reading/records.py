"""What the reader hands on: columns in file order, with ids still as text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.events import Scale

ANONYMOUS = "new"
"""The user of a history that names none."""
_ROLES = ("user", "item", "rating", "count", "event", "time")


@dataclass(frozen=True)
class IdColumn:
    """A column of ids: row `r` holds `names[codes[r]]`. Names are distinct and in no particular order."""

    codes: Rows
    names: list[str]

    @classmethod
    def of(cls, cells: Sequence[str]) -> "IdColumn":
        code_of = {name: code for code, name in enumerate(sorted(set(cells)))}
        return cls(np.array([code_of[cell] for cell in cells], np.int32), list(code_of))

    def cells(self) -> list[str]:
        return [self.names[code] for code in self.codes.tolist()]

    def __getitem__(self, keep: Mask | Rows) -> "IdColumn":
        """Some of the rows, with only the names that they use."""
        used, codes = np.unique(self.codes[keep], return_inverse=True)
        return IdColumn(codes.astype(np.int32), [self.names[code] for code in used.tolist()])


@dataclass(frozen=True)
class RatingRecords:
    """One domain's rows, repeated pairs included."""

    origin: str
    """The file's name, for messages."""
    users: IdColumn
    items: IdColumn
    values: Floats | None = None
    """float32; NaN for an event without a rating, and None if none has one."""
    times: Floats | None = None
    """float64 seconds since 1970."""
    criteria: dict[str, Floats] = field(default_factory=dict)
    """float32 by criterion name; NaN is a blank."""
    scale: Scale | None = None
    """The declared scale of `values`, which the reader has enforced."""
    criterion_scales: dict[str, Scale] = field(default_factory=dict)
    detected: dict[str, str] = field(default_factory=dict)
    """How the file was understood: format, separator, the column behind each role, rows skipped."""
    domains: IdColumn | None = None
    """In a history, the domain of each row."""
    quantities: Floats | None = None
    """float32, from a column of counts."""
    types: IdColumn | None = None
    """Each row's type of event."""
    event_ids: IdColumn | None = None

    def __len__(self) -> int:
        return len(self.items.codes)

    def columns(self) -> dict[str, Any]:
        """By field, the columns that it has besides the criteria."""
        names = ("users", "items", "values", "times", "domains", "quantities", "types", "event_ids")
        return {name: column for name in names if (column := getattr(self, name)) is not None}

    def summary(self) -> str:
        """One line on how the file was read."""
        if self.types is not None:
            kind = f"{counted(len(self), 'events')} ({', '.join(self.types.names):.100})"
        elif self.values is not None:
            kind = f"{counted(len(self), 'ratings')} from {np.nanmin(self.values):g} to {np.nanmax(self.values):g}"
        else:
            pairs = f"{counted(len(self), 'pairs')} without ratings"
            kind = pairs if self.quantities is None else counted(len(self), "counts")
        roles = [role for role in self.detected if role in _ROLES or role.startswith("criterion ")]
        columns = ", ".join(f"{role} from {self.detected[role]}" for role in roles)
        sizes = f"{counted(len(self.users.names), 'users')} and {counted(len(self.items.names), 'items')}"
        return f"{self.origin}: {kind}, of {sizes}; {columns}."

    def take(self, keep: Mask | Rows) -> "RatingRecords":
        criteria = {name: column[keep] for name, column in self.criteria.items()}
        return replace(self, criteria=criteria, **{name: column[keep] for name, column in self.columns().items()})
