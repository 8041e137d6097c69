"""The same product listed in two domains, told by its having the same raters in both."""

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.data.events import Ratings

FEWEST_RATERS = 5
LEAST_CORRELATION = 0.8
_BANDS, _HASHES = 16, 3


def find_twins(source: Ratings, target: Ratings) -> tuple[Rows, Rows]:
    """Items of the source and of the target that nearly the same users rated, among users who are in both.

    MinHash proposes the pairs, so the time is linear in the ratings, and each is then checked exactly.
    """
    shared = (source.counts("users") > 0) & (target.counts("users") > 0)
    raters = [each.take(shared[each.users]).by("items") for each in (source, target)]
    eligible = [np.flatnonzero(each.counts("users") >= FEWEST_RATERS) for each in raters]
    matrices = [each.matrix()[rows] for each, rows in zip(raters, eligible, strict=True)]
    partner = np.full(len(eligible[1]), -1)
    generator = np.random.default_rng(0)
    for _ in range(_BANDS if all(map(len, eligible)) else 0):
        hashes = generator.integers(1 << 60, size=(_HASHES, len(shared)))
        theirs, ours = (
            np.sum([np.minimum.reduceat(row[matrix.indices], matrix.indptr[:-1]) for row in hashes], axis=0)
            for matrix in matrices
        )
        order = np.argsort(theirs)
        proposed = order[np.searchsorted(theirs[order], ours).clip(max=len(order) - 1)]
        rows = np.flatnonzero((theirs[proposed] == ours) & (partner < 0))
        first, second = matrices[0][proposed[rows]], matrices[1][rows]
        a, b, both = (np.diff(matrix.indptr) / shared.sum() for matrix in (first, second, first.multiply(second)))
        # A correlation rather than an overlap: two items that nearly everyone rated are no twins.
        alike = both - a * b > LEAST_CORRELATION * np.sqrt(a * (1 - a) * b * (1 - b)) + 1e-12
        partner[rows[alike]] = proposed[rows[alike]]
    return eligible[0][partner[partner >= 0]], eligible[1][partner >= 0]
