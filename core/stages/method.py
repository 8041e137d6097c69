"""A dataset to a model."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from tastebridge.core.base import defaults
from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, UnsupportedError
from tastebridge.core.data.dataset import Dataset, Extra
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.biases import Biases, fit_biases
from tastebridge.core.scoring.erasure import Erasure
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.fresh_counts import FreshCounts
from tastebridge.core.stages.search_space import as_tuned


class Method(Component, ABC):
    """Define `fit` and `predict`; the rest have defaults. Core does the ids, clipping, filters and top-N."""

    stage = "method"
    _hook = "tastebridge_methods"

    @classmethod
    def _expanded(cls, given: object, context: Mapping[str, Any]) -> object:
        return as_tuned(given, context)

    @property
    def predicts_ratings(self) -> bool:
        """False if `predict` gives scores that only rank."""
        return True

    @property
    def uses_sources(self) -> bool:
        """Whether someone known only in a source domain gets a personal answer."""
        return False

    @property
    def uses_criteria(self) -> bool:
        """Whether it learns from the target's criteria; by default, whether it defines `criterion_weights`."""
        return type(self).criterion_weights is not Method.criterion_weights

    def without(self, extra: Extra) -> "Method":
        """The untrained method to run on data that lacks `extra`: the control that shows whether it helped.

        One that cannot run on such data gives its nearest form that can, which must be a registered method.
        """
        return self

    def check(self, data: Dataset) -> None:
        """Refuse, before any training, data that this method cannot use."""
        if self.predicts_ratings and data.target.values is None:
            raise TastebridgeError(f"'{self.name}' predicts ratings with these settings, but the target has none")

    @abstractmethod
    def fit(self, data: Dataset, context: Context) -> None: ...

    def fit_targets(self, datasets: Sequence[Dataset], context: Context) -> Sequence["Method"]:
        """A fitted method for each dataset, by default from a `fit` each. Override it to share work among them.

        The datasets hold the same domains. Dataset `k` has domain `k` as its target and the rest, in order, as sources.
        """
        return [context.fit(Choice(type(self), self.config), data) for data in datasets]

    @abstractmethod
    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        """The rating of each pair, on the target's scale. NaN leaves a pair to the fallback."""

    def score(self, users: Rows, items: Rows, context: Context) -> Floats:
        """What lists are ordered by, for each pair."""
        return self.predict(users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        """`score` for a few users and every item. Override it where whole rows are cheaper than pairs."""
        items = np.tile(np.arange(item_count, dtype=np.int32), len(users))
        return self.score(np.repeat(users, item_count), items, context).reshape(len(users), item_count)

    def ranking_factors(self) -> Factors | None:
        """Factors that give `score`, if there are any; top-N is then much faster."""
        return None

    def shortlist(self, users: Rows, n: int, allowed: Mask, repeats: bool, context: Context) -> SparseMatrix | None:
        """Users x items: each user's distinct candidates, with their `score` as values. None scores every item.

        A row may hold items that are not `allowed`, or that the user has had; lists leave those out, the latter unless
        `repeats`. It must hold `n` others, or all that there are. Whether it is None must not depend on the users.
        """
        return None

    def vectors_of(self, side: Side) -> Floats:
        """An embedding for each user, or each of the target's items, all in one space. Zero where nothing is known.

        Alike ones have a high cosine. By default they are the `ranking_factors` without the biases.
        """
        if (factors := self.ranking_factors()) is None or factors.items.shape[1] == 1:
            raise UnsupportedError(f"'{self.name}' has no vectors, and so no similar items; `{defaults.METHOD}` does")
        return factors.vectors(side)[:, :-1]

    def similar_to(self, item: int, n: int, allowed: Mask, context: Context) -> SparseMatrix | None:
        """One row of distinct target items, with how like `item` they are as values. None leaves it to `vectors_of`.

        `item` counts through the target's items and then, with shared users, each source's. The row holds `n` others
        that are `allowed`, or all that there are, or none if nothing is known of the item.
        """
        return None

    def attribute_reasons(self, side: Side, user: int, items: Rows) -> list[list[str]]:
        """For each item, the values of its attributes, or of the user's, that lift it for them: "genre: jazz"."""
        return [[] for _ in items]

    def item_notes(self, items: Rows) -> list[str]:
        """For each item, a reason that holds for everyone, such as "rising this week", or a blank."""
        return [""] * len(items)

    def known_by_attributes(self, side: Side) -> Mask | None:
        """Which users or items get answers from their attributes, should they have no events. By default none."""
        return None

    def fallback(self, target: Ratings) -> Biases:
        """What rates the pairs that `predict` cannot, given the training rows. Asked once, after `fit`."""
        return fit_biases(target)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> "Method":
        """A copy whose `side` is the newcomers in `history`, some of whom may have no ratings. Do not retrain.

        The other side is numbered as in training. `history` has sources only if `side` is the shared one.
        """
        raise UnsupportedError(f"'{self.name}' cannot work from a new history")

    def with_fresh_events(self, fresh: FreshCounts) -> "Method":
        """A copy whose counts of items, such as popularity and trends, include the events since the fit.

        A server asks the fitted method several times a second, so copy nothing large. Core sees to users and new items.
        """
        return self

    def score_new_items(self, users: Rows, items: Rows, stand_ins: SparseMatrix, context: Context) -> Floats | None:
        """After `with_fresh_events`, `score` for items that had no events at the fit. None leaves it to core.

        `stand_ins` is pairs x fitted items: for each pair, weights that sum to one of items that are like its own.
        """
        return None

    def without_users(self, erasure: Erasure) -> Self:
        """A copy without what it holds of some users. Define it where `per_user` cannot say where that is."""
        return erasure.inside(self)

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        """The standard deviation of each pair's rating about its prediction."""
        raise UnsupportedError(f"'{self.name}' gives no intervals; `{defaults.METHOD}` does")

    def criterion_weights(self) -> dict[str, Floats]:
        """By criterion, each user's weight."""
        return {}

    def criterion_intervals(self) -> Floats | None:
        """Users x criteria x 2: the ends of a 95% interval for each of the `criterion_weights`, if it has any."""
        return None

    def population_weights(self) -> dict[str, Floats]:
        """By criterion, the weight for everyone together and the two ends of its 95% interval."""
        return {}

    def criterion_ratings(self, users: Rows, items: Rows, context: Context) -> tuple[Floats, Floats]:
        """Pairs x criteria, twice: the rating on the criterion's own scale, and its part of the overall rating."""
        raise UnsupportedError(f"'{self.name}' has no criteria")

    def criterion_rescalings(self) -> Floats | None:
        """2 x criteria: the slopes and the intercepts that put each criterion's ratings on the overall's scale.

        None matches the ends of the scales: those declared, or else those of the training data.
        """
        return None

    @classmethod
    def fits_columns(cls) -> bool:
        """Whether it defines `fit_columns`, and so learns several ratings of each pair in one pass."""
        return cls.fit_columns is not Method.fit_columns

    def fit_columns(self, data: Dataset, columns: Floats, context: Context) -> None:
        """`fit`, with `columns` (target rows x columns; NaN is a blank) in place of the target's ratings."""
        raise UnsupportedError(f"'{self.name}' fits one column of ratings at a time")

    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        """After `fit_columns`, the predicted ratings: pairs x columns."""
        raise UnsupportedError(f"'{self.name}' does not define predict_columns")

    def fold_in_columns(self, history: Dataset, columns: Floats, side: Side, context: Context) -> "Method":
        """After `fit_columns`, `fold_in` with `columns` in place of the history's target ratings."""
        raise UnsupportedError(f"'{self.name}' cannot work from a new history")

    def leave_one_out(self, context: Context) -> Floats:
        """The shape of the `columns` last fitted, or folded in for users: each row predicted without itself."""
        raise UnsupportedError(f"'{self.name}' cannot leave a rating out")

    def summary(self) -> str:
        """What `fit` found or chose, if the user should hear of it."""
        return ""

    def copy_with(self, **state: object) -> Self:
        """A shallow copy with other values for some attributes."""
        changed = copy.copy(self)
        vars(changed).update(state)
        return changed


class FactorMethod(Method):
    """A method whose `fit` sets `self.factors`."""

    factors: Factors

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.factors.predict(users, items, context)

    def ranking_factors(self) -> Factors:
        return self.factors
