"""User-based collaborative filtering: a rating is the user's baseline plus their nearest neighbours' deviations."""

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Config,
    Context,
    Dataset,
    Floats,
    Method,
    Ratings,
    Rows,
    Side,
    UnsupportedError,
    fit_biases,
    for_kernel,
    spans,
    stable_order,
    starts_of,
)
from tastebridge.plugins.methods.parts.neighbours import neighbour_means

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
    """Works on several columns of ratings at once, which is how `multi-criteria` uses it."""

    name = "user-cf"
    config: UserCfConfig

    def fit(self, data: Dataset, context: Context) -> None:
        self.fit_columns(data.target, data.target.rated[:, None])

    def fit_columns(self, ratings: Ratings, columns: Floats) -> None:
        """`columns` has a row for each of `ratings`; NaN is a blank."""
        self.means: Floats = np.asarray(np.nanmean(columns, axis=0, dtype=np.float64), np.float32)
        self.item_biases = np.zeros((ratings.item_count, len(self.means)), np.float32)
        self.shrinkages = np.zeros((2, len(self.means)), np.float32)
        for place, column in enumerate(() if self.config.plain else columns.T):
            biases = fit_biases(ratings.with_values(column).take(~np.isnan(column)))
            self.item_biases[:, place], self.shrinkages[:, place] = (
                biases.items,
                (biases.user_shrinkage, biases.item_shrinkage),
            )
        self._take_users(ratings, columns)
        self.is_rater, self.rater_count = True, ratings.user_count

        order, counts = stable_order(ratings.items), ratings.counts("items")
        if counts.max() > self.config.raters:
            order = np.lexsort((-ratings.counts("users")[ratings.users], ratings.items))
            order = order[np.arange(len(order)) - np.repeat(starts_of(counts)[:-1], counts) < self.config.raters]
        self.rater_starts = starts_of(np.minimum(counts, self.config.raters))
        self.raters, self.theirs = ratings.users[order], self.own[order]

    def _take_users(self, ratings: Ratings, columns: Floats) -> None:
        self.pairs = ratings.with_values(None)
        centred = columns - (self.means + self.item_biases[ratings.items])
        sums, counts = (_sums(ratings, "users", part) for part in (np.nan_to_num(centred), ~np.isnan(centred)))
        self.user_biases = (sums / np.maximum(counts + self.shrinkages[0], 1e-9)).astype(np.float32)
        self.own = for_kernel(centred - self.user_biases[ratings.users], np.float32)

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.predict_columns(users, items, context)[:, 0]

    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        order = stable_order(users)
        asking, counts = np.unique(users, return_counts=True)
        ratings: Floats = self.means + self.user_biases[users] + self.item_biases[items]
        ratings[order] += self._neighbours(asking, starts_of(counts), items[order], np.zeros((0, 2, 1)), context)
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
            shifts[:, place] = present * np.where(
                others > 1e-6, np.nan_to_num(self.own) / np.maximum(others, 1e-6), alone
            )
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

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.fold_in_columns(history.target, history.target.rated[:, None], side)

    def fold_in_columns(self, history: Ratings, columns: Floats, side: Side) -> "UserCf":
        if side == "users":
            folded = self.copy_with(is_rater=False)
            folded._take_users(history, columns)
            return folded
        raise UnsupportedError("'user-cf' places new users, not new items")


def _sums(ratings: Ratings, side: Side, columns: Floats) -> Floats:
    rows, count = ratings.rows_of(side), len(ratings.counts(side))
    return np.column_stack([np.bincount(rows, column, count) for column in columns.T])
