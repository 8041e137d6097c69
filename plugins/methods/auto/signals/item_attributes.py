"""How like an item's attributes are to those of the items that a user has liked."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, kernel, storable
from tastebridge.core.scoring import AttributeEncoder
from tastebridge.plugins.methods.auto.signals.base import Signal, encoded
from tastebridge.plugins.methods.auto.signals.order import RECENT
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.shared.attribute_ridge import feature_masses, sampled_rows, sparse_inverse
from tastebridge.plugins.methods.shared.pairs import Pairs, scratch_row
from tastebridge.plugins.methods.shared.sequences import latest_events, sequences_of

# Tuned on validation parts of the public datasets.
_PENALTY, _REGRESSION_SCALE = 2.0, 0.03
_PRIORS = {"attribute cosine": 0.0, "shared attributes": 0.3, "attribute regression": 0.0}
_PRIORS_IN_ORDER = {
    f"{feature} with {history}": 0.0 for history in ("recent", "last") for feature in ("cosine", "shared attributes")
}


@storable
@dataclass(frozen=True, eq=False)
class ItemAttributes(Signal):
    """With X the items x features, a user's profile p is the mean row of their liked items. For an item's row x:

    cosine = p . x / |p|; shared = p . (x / the diagonal of X'X + 2), in which rare features count most; and regression
    = p @ inverse(X'X + 2 I) @ x, the ridge regression of the user's likes on the features. The last two are divided by
    about their mean and taken as log(1 + value). With an order, the first two are also taken of the latest items.
    """

    label = "item attributes"
    needs_proof = True

    per_user = ("latest",)

    encoder: AttributeEncoder
    known: SparseMatrix
    """X, for the items of histories."""
    listed: SparseMatrix
    """The same for the items that can be recommended, which differ once new ones are folded in."""
    rarities: Floats
    inverse: SparseMatrix
    ordered_domains: list[int]
    thresholds: list[float]
    latest: list[SparseMatrix]
    """With an order, users x items twice: the recent ones and the last."""

    @classmethod
    def learn(
        cls, data: Dataset, encoder: AttributeEncoder, features: SparseMatrix, in_order: list[int], context: Context
    ) -> Self:
        rows = sampled_rows(np.flatnonzero((data.target.events.counts("items") > 0) & (features.lengths > 0)))
        sample = features.take_rows(rows)
        rarities = np.float32(len(rows) ** 2 / max(len(sample), 1)) / (feature_masses(sample) + np.float32(_PENALTY))
        inverse = sparse_inverse(sample, _PENALTY, context)
        inverse = inverse.with_values(inverse.values * (_REGRESSION_SCALE * len(rows)))
        thresholds = [domain.dislike_threshold for domain in data.domains]
        return cls(encoder, features, features, rarities, inverse, in_order, thresholds, []).with_users(data)

    def priors(self) -> dict[str, float]:
        return _PRIORS | _PRIORS_IN_ORDER if self.latest else _PRIORS

    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        latest = [self.likeness(history, pairs, regress=False) for history in self.latest]
        return [*self.likeness(graph.history, pairs), *(feature for each in latest for feature in each)]

    def likeness(self, history: SparseMatrix, pairs: Pairs, *, regress: bool = True) -> list[Floats]:
        """The cosine, the shared attributes and, with `regress`, the regression."""
        found, width = np.empty((3, len(pairs)), np.float32), self.known.width
        scratch = (
            scratch_row(width, "zeros"),
            scratch_row(width, "regressed"),
            scratch_row(width, "met").view(np.uint32),
        )
        matrices = (*history.arrays, *self.known.arrays, *self.inverse.arrays, *self.listed.arrays, self.rarities)
        _likeness(*matrices, pairs.users, pairs.starts, pairs.items, regress, *scratch, found)
        return [found[0], *np.log(1 + np.maximum(found[1 : 2 + regress], 0))]

    def cosines_with(self, item: int, pairs: Pairs) -> Floats:
        """Of one known item with the pairs' items, whose one user is 0."""
        alone = SparseMatrix(np.arange(2), np.array([item], np.int32), self.known.height, np.ones(1, np.float32))
        return self.likeness(alone, pairs, regress=False)[0]

    def with_users(self, history: Dataset) -> Self:
        if not self.ordered_domains:
            return self
        recent = latest_events(sequences_of(history, self.ordered_domains, self.thresholds), RECENT)
        return replace(self, latest=[recent, latest_events(recent, RECENT[:1])])

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        return replace(self, listed=encoded(self.encoder, history, "items"))


@kernel
def _likeness(
    starts: Rows,
    liked: Rows,
    weights: Floats,
    known_starts: Rows,
    known_features: Rows,
    known_values: Floats,
    inverse_starts: Rows,
    inverse_features: Rows,
    inverse_values: Floats,
    listed_starts: Rows,
    listed_features: Rows,
    listed_values: Floats,
    rarities: Floats,
    users: Rows,
    pair_starts: Rows,
    items: Rows,
    regress: bool,
    profile: Floats,
    regressed: Floats,
    touched: Rows,
    found: Floats,
) -> None:
    """`profile` and `regressed` are zero before and after."""
    for place, user in enumerate(users):
        count, total, squares = 0, np.float32(1e-12), np.float32(1e-24)
        for entry in range(starts[user], starts[user + 1]):
            item, weight = liked[entry], weights[entry]
            if weight > 0 and item < len(known_starts) - 1:
                total += weight
                for link in range(known_starts[item], known_starts[item + 1]):
                    feature = known_features[link]
                    if profile[feature] == 0:
                        touched[count] = feature
                        count += 1
                    profile[feature] += weight * known_values[link]
                    if profile[feature] == 0:  # Vectors can cancel, and zero means untouched.
                        profile[feature] = 1e-30
        for feature in touched[:count]:
            squares += profile[feature] * profile[feature]
            for link in range(inverse_starts[feature], inverse_starts[np.int64(feature) + regress]):
                regressed[inverse_features[link]] += profile[feature] * inverse_values[link]
        length = np.sqrt(squares)
        for pair in range(pair_starts[place], pair_starts[place + 1]):
            plain = rare = regression = np.float32(0)
            for link in range(listed_starts[items[pair]], listed_starts[items[pair] + 1]):
                column, value = np.uint32(listed_features[link]), listed_values[link]
                plain += profile[column] * value
                rare += profile[column] * value * rarities[column]
                regression += regressed[column] * value
            found[0, pair], found[1, pair], found[2, pair] = plain / length, rare / total, regression / total
        for feature in touched[:count]:
            profile[feature] = 0
            for link in range(inverse_starts[feature], inverse_starts[np.int64(feature) + regress]):
                regressed[inverse_features[link]] = 0
