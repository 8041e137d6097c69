"""What a re-ranker is given."""

from collections.abc import Callable
from dataclasses import dataclass

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Candidates:
    """One user's request for `n` items, and the scored items to pick them from. Filters have been applied."""

    n: int
    items: Rows
    """Best first, or in the order that an earlier re-ranker gave them. There is at least one."""
    scores: Floats
    data: Dataset
    """What is known of the items, such as `data.target.counts("items")` and `data.target.item_attributes`."""
    user: int
    """A row of `histories`, or -1 for a user of whom nothing is known."""
    histories: Dataset
    """The events of those who ask: the training data, unless they came with a history."""
    cosines: Callable[[Rows], Floats]
    """Gives items x items: how alike the model holds any items to be, from -1 to 1."""
    allowed: Mask
    """All the items that the filters let through, of which the candidates are the best."""
