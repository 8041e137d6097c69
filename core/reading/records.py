"""What the reader hands on: columns in file order, with ids still as text."""

from dataclasses import dataclass, field

from tastebridge.core.arrays import Floats, Rows

Scale = tuple[float, float]
ANONYMOUS = "new"
"""The user of a history that names none."""


@dataclass(frozen=True)
class IdColumn:
    """A column of ids: row `r` holds `names[codes[r]]`. Names are distinct and in no particular order."""

    codes: Rows
    names: list[str]


@dataclass(frozen=True)
class RatingRecords:
    """One domain's rows, repeated pairs included."""

    origin: str
    """The file's name, for messages."""
    users: IdColumn
    items: IdColumn
    values: Floats | None = None
    """float32 and finite; None for implicit feedback."""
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
