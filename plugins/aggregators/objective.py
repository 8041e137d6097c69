"""What weights are chosen to minimise: each user's squared errors, with weights renormalised over a row's criteria."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Floats, Mask, Ratings, Rows
from tastebridge.core.kernels import kernel, starts_of

LEAST_TOTAL = 1e-6
"""Added to every weight, so that a row whose criteria all weigh nothing gets their plain mean."""


@dataclass(frozen=True)
class Objective:
    """A user's rows, grouped by which criteria they have. A group's error is w'Gw / (w . present)^2."""

    starts: Rows
    """User `u` has groups `starts[u]:starts[u + 1]`."""
    grams: Floats
    present: Floats
    rows: int

    @classmethod
    def of(cls, overall: Ratings, criteria: Floats, row_weights: Floats | None = None) -> "Objective":
        present = ~np.isnan(criteria)
        usable = np.flatnonzero(present.any(axis=1))
        users = overall.users[usable]
        if not present[usable].all():
            order = np.lexsort((*np.packbits(present[usable], axis=1).T, users))
            usable, users = usable[order], users[order]
        present = present[usable]
        starts_group = np.ones(len(usable), bool)
        starts_group[1:] = (users[1:] != users[:-1]) | (present[1:] != present[:-1]).any(axis=1)
        differences = np.where(present, criteria[usable] - overall.rated[usable, None], 0).astype(np.float32)
        if row_weights is not None:
            differences *= np.sqrt(row_weights[usable, None]).astype(np.float32)
        grams = sum_products(differences, np.append(np.flatnonzero(starts_group), len(usable)))
        starts = starts_of(np.bincount(users[starts_group], minlength=overall.user_count))
        return cls(starts, grams, present[starts_group].astype(np.float64), len(usable))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.present.shape[1]

    @property
    def has_blanks(self) -> bool:
        return not self.present.all()

    @property
    def rated(self) -> Mask:
        """Users x criteria: whether the user has ever rated it."""
        return self._per_user(self.present) > 0

    def _per_group(self, weights: Floats) -> tuple[Floats, Floats]:
        group_weights = np.repeat(np.broadcast_to(weights, self.shape), np.diff(self.starts), axis=0) + LEAST_TOTAL
        return group_weights, (group_weights * self.present).sum(axis=1)

    def _per_user(self, by_group: Floats) -> Floats:
        sums, rated = np.zeros((self.shape[0], *by_group.shape[1:])), np.diff(self.starts) > 0
        sums[rated] = np.add.reduceat(by_group, self.starts[:-1][rated])
        return sums

    def errors(self, weights: Floats) -> Floats:
        """Each user's sum of squared errors, under their own weights or one set for all."""
        group_weights, totals = self._per_group(weights)
        return self._per_user(np.einsum("gi,gij,gj->g", group_weights, self.grams, group_weights) / np.square(totals))

    def quadratic(self, near: Floats) -> Floats:
        """For each user a matrix A whose w'Aw has the error's value and slope at `near`. Exact without blanks."""
        if not self.has_blanks:
            return self._per_user(self.grams)
        group_weights, totals = self._per_group(near)
        shares = group_weights / totals[:, None]
        steps = np.eye(self.shape[1]) / totals[:, None, None]
        jacobians = steps + shares[:, :, None] * (1 - self.present / totals[:, None])[:, None, :]
        return self._per_user(jacobians.transpose(0, 2, 1) @ self.grams @ jacobians)


def distance_form(centre: Floats) -> Floats:
    """The matrix whose w'Aw is |w - centre|^2, for weights that sum to one."""
    offsets = np.eye(len(centre)) - centre[:, None]
    return offsets.T @ offsets


@kernel
def sum_products(differences: Floats, edges: Rows) -> Floats:
    """For each group of rows between two edges, the sum of the rows' outer products."""
    size = differences.shape[1]
    grams = np.zeros((len(edges) - 1, size, size))
    for group in range(len(grams)):
        for row in range(edges[group], edges[group + 1]):
            for first in range(size):
                for second in range(size):
                    grams[group, first, second] += np.float64(differences[row, first]) * differences[row, second]
    return grams
