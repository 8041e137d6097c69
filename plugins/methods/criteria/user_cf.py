"""User-based collaborative filtering: a rating is the user's baseline plus their nearest neighbours' deviations."""

from typing import Self

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Dataset, Floats, Method, Ratings, Rows, Side
from tastebridge.core.kernels import for_kernel, spans, stable_order, starts_of
from tastebridge.core.scoring import Erasure, fit_biases
from tastebridge.plugins.methods.criteria.neighbours import neighbour_means
from tastebridge.plugins.methods.shared.criteria import without_blanks

_JOBS = 64


class UserCfConfig(Config):
    neighbours: int = Field(30, ge=1, le=100_000, description="k, among those who rated the item")
    plain: bool = Field(False, description="The paper's form: deviations from users' means, and nothing shrunk")
    shrinkage: float = Field(40, ge=0, description="A similarity from n common items is scaled by (n-1)/(n-1+this)")
    damping: float = Field(0.8, ge=0, description="Added to the sum of similarities, so that weak ones count for less")
    raters: int = Field(
        5000, ge=1, description="The most users per item, longest histories first, who can be found by it"
    )


class UserCf(Method):
    """rating(u, i) = baseline(u, i) + sum_v s(u, v) * (rating(v, i) - baseline(v, i)) / (damping + sum_v s(u, v)).

    v runs over the `neighbours` raters of i with the highest positive correlation s. With `plain`, this is the
    predictor of Hwang (2010). `own` holds the deviations from the baseline in the order of users and `theirs` in
    the order of items; both are ratings x columns.
    The defaults were tuned on validation parts of the accuracy benchmark's training data (docs/accuracy.md).
    """

    name = "user-cf"
    config: UserCfConfig
    per_user = ("pairs", "user_biases")

    def fit(self, data: Dataset, context: Context) -> None:
        self.fit_columns(data, data.target.rated[:, None], context)

    def fit_columns(self, data: Dataset, columns: Floats, context: Context) -> None:
        ratings = data.target
        self.means: Floats = np.asarray(np.nanmean(columns, axis=0, dtype=np.float64), np.float32)
        self.item_biases = np.zeros((ratings.item_count, len(self.means)), np.float32)
        self.shrinkages = np.zeros((2, len(self.means)), np.float32)
        for place, column in enumerate(() if self.config.plain else columns.T):
            biases = fit_biases(without_blanks(ratings, column))
            self.item_biases[:, place] = biases.items
            self.shrinkages[:, place] = biases.user_shrinkage, biases.item_shrinkage
        self._take_users(ratings, columns)
        self.is_rater, self.rater_count, self.first_item = True, ratings.user_count, 0
        self.rater_starts, self.raters, self.theirs = self._by_item(ratings, self.own)

    def _by_item(self, ratings: Ratings, deviations: Floats) -> tuple[Rows, Rows, Floats]:
        order, counts = stable_order(ratings.items), ratings.counts("items")
        if counts.max() > self.config.raters:
            order = np.lexsort((-self.pairs.counts("users")[ratings.users], ratings.items))
            place_within_item = np.arange(len(order)) - np.repeat(starts_of(counts)[:-1], counts)
            order = order[place_within_item < self.config.raters]
        return starts_of(np.minimum(counts, self.config.raters)), ratings.users[order], deviations[order]

    def _take_users(self, ratings: Ratings, columns: Floats) -> None:
        self.pairs = ratings.with_values(None)
        self.user_biases, self.own = self._centred(ratings, columns - self.item_biases[ratings.items], "users")

    def _centred(self, ratings: Ratings, columns: Floats, side: Side) -> tuple[Floats, Floats]:
        """The biases of `side`, and the deviations that they leave. A plain form has no item biases."""
        centred = columns - self.means
        sums, counts = (_sums(ratings, side, part) for part in (np.nan_to_num(centred), ~np.isnan(centred)))
        biases = (sums / np.maximum(counts + self.shrinkages[int(side == "items")], 1e-9)).astype(np.float32)
        biases *= side == "users" or not self.config.plain
        return biases, for_kernel(centred - biases[ratings.rows_of(side)], np.float32)

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.predict_columns(users, items, context)[:, 0]

    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        order = stable_order(users)
        asking, counts = np.unique(users, return_counts=True)
        ratings: Floats = self.means + self.user_biases[users] + self.item_biases[items]
        asked = items[order] + self.first_item
        ratings[order] += self._neighbours(asking, starts_of(counts), asked, np.zeros((0, 2, 1)), context)
        return ratings

    def leave_one_out(self, context: Context) -> Floats:
        """Each training row, predicted with its ratings out of both baselines and of every similarity."""
        pairs, present = self.pairs, ~np.isnan(self.own)
        shifts = np.zeros((len(pairs), 2, len(self.means)), np.float32)
        sides: tuple[Side, ...] = ("users", "items") if self.is_rater and not self.config.plain else ("users",)
        for place, side in enumerate(sides):
            others = (_sums(pairs, side, present) + self.shrinkages[place] - 1)[pairs.rows_of(side)]
            # Without its only rating, a user's mean is everyone's.
            alone = self.user_biases[pairs.users]
            change_of_bias = np.nan_to_num(self.own) / np.maximum(others, 1e-6)
            shifts[:, place] = present * np.where(others > 1e-6, change_of_bias, alone)
        baselines = self.means + self.user_biases[pairs.users] + self.item_biases[pairs.items] - shifts.sum(axis=1)
        ratings: Floats = baselines + self._neighbours(
            np.arange(pairs.user_count), pairs.starts, pairs.items, shifts, context
        )
        return ratings

    def _neighbours(self, users: Rows, starts: Rows, items: Rows, shifts: Floats, context: Context) -> Floats:
        config, means = self.config, np.zeros((len(items), len(self.means)), np.float32)
        shrunk = not config.plain
        settings = np.array(
            [config.neighbours, config.plain, config.shrinkage * shrunk, config.damping * shrunk], float
        )
        users, items, shifts = for_kernel(users, np.int32), for_kernel(items, np.int32), for_kernel(shifts, np.float32)
        context.map(
            lambda span: neighbour_means(
                users[span], starts[span.start : span.stop + 1], items, self.pairs.starts, self.pairs.items, self.own,
                self.rater_starts, self.raters, self.theirs, self.rater_count, self.is_rater, shifts, settings, means,
            ),
            spans(len(users), len(users) // _JOBS + 8),
        )  # fmt: skip
        return means

    def without_users(self, erasure: Erasure) -> Self:
        stays = erasure.kept(self.raters)
        by_item = {"rater_starts": starts_of(stays)[self.rater_starts], "raters": self.raters[stays]}
        return erasure.inside(self, own=self.own[erasure.kept(self.pairs.users)], theirs=self.theirs[stays], **by_item)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.fold_in_columns(history, history.target.rated[:, None], side, context)

    def fold_in_columns(self, history: Dataset, columns: Floats, side: Side, context: Context) -> Method:
        target = history.target
        if side == "users":
            folded = self.copy_with(is_rater=False)
            folded._take_users(target, columns)
            return folded
        # New items go after the old ones, through which neighbours are still found.
        biases, deviations = self._centred(target, columns - self.user_biases[target.users], "items")
        starts, raters, theirs = self._by_item(target, deviations)
        return self.copy_with(
            item_biases=biases,
            first_item=self.pairs.item_count,
            rater_starts=np.append(self.rater_starts, starts[1:] + self.rater_starts[-1]),
            raters=np.append(self.raters, raters),
            theirs=np.vstack([self.theirs, theirs]),
        )


def _sums(ratings: Ratings, side: Side, columns: Floats) -> Floats:
    rows, count = ratings.rows_of(side), len(ratings.counts(side))
    return np.column_stack([np.bincount(rows, column, count) for column in columns.T])
