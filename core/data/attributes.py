"""What is known of users or items apart from their events."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.packing import storable

BLANK = -1


@storable
@dataclass(frozen=True, eq=False)
class Attributes:
    """A table with a row for each user, or each item, of a domain. Row `r` holds `levels[name][codes[name][r]]`."""

    listed: Mask
    """Who is in the table at all. They exist even if they have no events."""
    codes: dict[str, Rows]
    """BLANK where a cell is empty."""
    levels: dict[str, list[str]]

    def take(self, keep: Mask) -> "Attributes":
        return Attributes(self.listed[keep], {name: codes[keep] for name, codes in self.codes.items()}, self.levels)

    def at_rows(self, rows: Rows, count: int) -> "Attributes":
        """A table of `count` rows, in which this one's are at `rows` and the others are blank."""
        origins = np.full(count, BLANK)
        origins[rows] = np.arange(len(rows))
        codes = {name: np.append(column, BLANK).astype(np.int32)[origins] for name, column in self.codes.items()}
        return Attributes(origins != BLANK, codes, self.levels)
