"""No selection."""

import numpy as np

from tastebridge.core import Context, Mask, Rows, Selection


class Everyone(Selection):
    """The mapper trains on every shared user or item."""

    name = "all"

    def select(self, source_counts: Rows, target_counts: Rows, context: Context) -> Mask:
        return np.ones(len(source_counts), bool)
