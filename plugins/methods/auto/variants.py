"""Items that are one product under several ids, such as its colours or editions, and that a user rates alike."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Mask, Ratings, Rows, Side
from tastebridge.core.kernels import SparseMatrix, storable
from tastebridge.core.scoring import Erasure
from tastebridge.plugins.methods.shared.pruned_product import pruned_product

# Tuned on validation parts of the Amazon markets. The spread is in standard deviations of the ratings.
_LEAST_COSINE, _LEAST_SPREAD = 0.15, 0.5
# These bound the work for an item. That a long history holds two items says little of them anyway.
_LONGEST_HISTORY, _MOST_RATERS, _MOST_VARIANTS = 64, 100, 32


@storable
@dataclass(frozen=True, eq=False)
class Variants:
    """Moves a rating toward the user's own ratings of the items that have much the same raters, in any domain.

        links[i, j] = sum over domains d of strengths[d] * cosine_d(raters of i, raters of j)^2
        rating(u, i) = (predicted + sum_j links[i, j] * rating[u, j]) / (1 + sum_j links[i, j]), over u's items j

    A catalogue has far more such families than a model has factors, so no factor model finds the small ones.
    """

    per_user = ("ratings",)

    strengths: list[float]
    """For each domain with the target's items, the target first."""
    raters: list[SparseMatrix | None]
    """Of those domains, users x known items; None where the strength is 0. New items are compared with these."""
    ratings: Ratings
    """Users x known items."""
    links: SparseMatrix
    """Items x known items."""
    least_spread: float
    """One who gave seven variants the same mark looks far more consistent to a model than they are."""

    @classmethod
    def learn(cls, data: Dataset, strengths: list[float], context: Context, asked: Mask | None = None) -> "Variants":
        """`asked` are the only items whose ratings will be asked for."""
        raters = [
            _short_histories(ratings) if strength else None
            for ratings, strength in zip(item_domains(data), strengths, strict=True)
        ]
        chosen = [known if known is None or asked is None else known.take(asked[known.columns]) for known in raters]
        links = _links(chosen, raters, strengths, context)
        others, target = links.take(links.columns != links.rows), data.target
        return cls(strengths, raters, target.with_values(target.values), others, _LEAST_SPREAD * target.moments[1])

    def fold_in(self, history: Dataset, side: Side, context: Context) -> "Variants":
        if side == "users":
            return replace(self, ratings=history.target.with_values(history.target.values))
        new = [
            None if known is None else (given := ratings.sparse()).take(known.lengths[given.rows] > 0)
            for ratings, known in zip(item_domains(history), self.raters, strict=True)
        ]
        return replace(self, links=_links(new, self.raters, self.strengths, context))

    def without_users(self, erasure: Erasure) -> "Variants":
        return erasure.inside(self, raters=[erasure.rows(raters, place) for place, raters in enumerate(self.raters)])

    def sums(self, users: Rows, items: Rows) -> tuple[Floats, Floats]:
        """For each pair, the sum of the links to the user's items, and the sum of those times the user's ratings."""
        links = self.links.take_rows(items)
        keys = users[links.rows].astype(np.int64) * self.ratings.item_count + links.columns
        places = np.searchsorted(self._rated_keys[:-1], keys)
        is_rated = self._rated_keys[places] == keys
        met = links.take(is_rated)
        return met.row_sums(), met.with_values(met.values * self.ratings.rated[places[is_rated]]).row_sums()

    def adjusted(self, predicted: Floats, users: Rows, items: Rows) -> Floats:
        weights, totals = self.sums(users, items)
        return (predicted + totals) / (1 + weights)

    def spreads(self, modelled: Floats, users: Rows, items: Rows) -> Floats:
        """The `modelled` spreads times sqrt(1 - r^2), taking the variants' share of the rating as a correlation."""
        weights, _ = self.sums(users, items)
        narrowed: Floats = np.maximum(modelled, self.least_spread) * np.sqrt(1 + 2 * weights) / (1 + weights)
        return narrowed

    @cached_property
    def _rated_keys(self) -> Rows:
        return np.append(self.ratings.pair_keys(), -1)


def item_domains(data: Dataset) -> tuple[Ratings, ...]:
    return data.domains if data.shared == "items" else data.domains[:1]


def _short_histories(ratings: Ratings) -> SparseMatrix:
    matrix = ratings.sparse()
    return matrix.take((matrix.lengths <= _LONGEST_HISTORY).repeat(matrix.lengths))


def _links(
    asked: list[SparseMatrix | None], known: list[SparseMatrix | None], strengths: list[float], context: Context
) -> SparseMatrix:
    """A pair of items has an entry for each domain in which they are near."""
    parts = []
    for new, old, strength in zip(asked, known, strengths, strict=True):
        if new is not None and old is not None:
            cosines = _cosines(new.transposed(), old, context)
            near = cosines.take(cosines.values >= _LEAST_COSINE)
            parts.append(near.with_values(strength * np.square(near.values)))
    joined = SparseMatrix.side_by_side(parts)
    return replace(joined, columns=joined.columns % np.int32(parts[0].width), width=parts[0].width)


def _cosines(raters: SparseMatrix, histories: SparseMatrix, context: Context) -> SparseMatrix:
    """Of items x users with users x items: common raters / sqrt((n_i + 1)(n_j + 1)), from a sample of i's raters."""
    strides = raters.lengths // _MOST_RATERS + 1
    sample = raters.take(np.arange(len(raters)) % strides[raters.rows] == 0)
    weights = raters.lengths / np.maximum(sample.lengths, 1) / np.sqrt(raters.lengths + 1)
    scaled = histories.with_values((histories.column_sums()[histories.columns] + 1) ** -0.5)
    return pruned_product(sample.with_values(weights[sample.rows]), scaled, _MOST_VARIANTS, context)
