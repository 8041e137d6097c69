"""A prior on one side's vectors that is centred on given vectors, and not on zero."""

from dataclasses import dataclass

from tastebridge.core import Floats, Mask, Side


@dataclass(frozen=True)
class Anchor:
    side: Side
    vectors: Floats
    """As in `Factors`: a row for each user or item, with its bias last."""
    held: Mask
    """The rows that it applies to."""
    pull: float
    """The share of its distance from the anchor that a vector gives up after an epoch at the first step size."""
