"""Bayesian personalised ranking: factors that put what a user chose above what they did not."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Floats, Mask, Ratings, Rows, Side, TastebridgeError
from tastebridge.core.kernels import LANES, kernel, lanes, spans
from tastebridge.plugins.latent_models.descent import MAX_FACTORS, Descent, DescentConfig, DescentModel, Prior, Schedule
from tastebridge.plugins.latent_models.grid import MOST_USER_GROUPS, Grid
from tastebridge.plugins.latent_models.pairs import RatingPairs, lower_rated_pairs, unobserved_pairs

_UPDATES_AT_FULL_STEP = 10
_BIAS_STEP_SCALE = 0.2  # At a full step, biases learn popularity before the factors can learn taste.
_VALIDATION_NEGATIVES = 512
_MAX_MARGIN, _STEPS_PER_UNIT = 8, 128
# The slope of -log(sigmoid(margin)), tabulated: an exponential would cost as much as the rest of an update.
_MARGINS = (np.arange(2 * _MAX_MARGIN * _STEPS_PER_UNIT) + 0.5) / _STEPS_PER_UNIT - _MAX_MARGIN
_SLOPES = (1 / (1 + np.exp(_MARGINS))).astype(np.float32)


class BprConfig(DescentConfig):
    fixed_by: ClassVar = {"as_printed": {"biases": False, "pairs": "ratings", "validation": 0}}
    defaults_by: ClassVar = {"as_printed": {"epochs": 30, "learning_rate": 0.05}}

    factors: int = Field(64, ge=1, le=MAX_FACTORS, description="K, the length of a user's or item's vector")
    pairs: Literal["unobserved", "ratings", "both"] = Field(
        "unobserved", description="What a rated item must beat: an unrated one, a lower-rated one, or each"
    )
    biases: bool = Field(True, description="Learn item biases; the paper's model has none")
    learning_rate: float = Field(0.8, gt=0, description="The first step size")
    regularization: float = Field(0.02, ge=0, description="Penalty on a vector's squared length, per update")
    as_printed: bool = Field(False, description="The EMCDR paper's equations 3 to 7, with nothing added")


class Bpr(DescentModel):
    """BPR (Rendle et al., UAI 2009). Over sampled (user, better item, worse item), it minimises

        -log sigmoid(score(user, better) - score(user, worse)) + regularization / 2 * the three squared lengths

    where score(user, item) = item bias + user vector . item vector. Each side is rows x (`factors` + 1), bias last.

    `as_printed` is equations 3 to 7 of the EMCDR paper: every pair of a higher and a lower rating is as likely to be
    drawn, every row takes the same constant step, and the sigmoid is exact. It trains on one thread.
    """

    name = "bpr"
    config: BprConfig
    validation_rows = 5_000

    def schedule(self, ratings: Ratings, prior: Prior | None) -> Schedule:
        """Validation on a sample of negatives is so noisy that the last, smallest steps deserve more trust than it.

        Tuned on validation parts of MovieLens, BeerAdvocate, Douban and Amazon game.
        """
        return Schedule(
            self.config.learning_rate, epochs_per_check=3, warm_up_epochs=12, least_gain=4e-3, halvings=5, noise=0.15
        )

    def start(self, ratings: Ratings, held_out: Mask, schedule: Schedule, context: Context) -> Descent:
        if self.config.pairs != "unobserved" and ratings.values is None:
            raise TastebridgeError(f"bpr with `pairs: {self.config.pairs}` needs ratings, but a domain has none")
        return BprDescent(ratings, held_out, self.config, context)

    def train(self, ratings: Ratings, prior: Prior | None, context: Context) -> None:
        super().train(ratings, prior, context)
        counts = ratings.counts("items")
        self.bias_line = np.linalg.lstsq(_count_features(counts[counts > 0]), self.factors.items[counts > 0, -1])[0]

    def fold_in(self, history: Ratings, side: Side, context: Context, start: Floats | None = None) -> Floats:
        """Who chose an item says nothing of its bias; how many did, does."""
        vectors = super().fold_in(history, side, context, start)
        if side == "items" and start is None:
            vectors[:, -1] = _count_features(history.counts(side)) @ self.bias_line
        return vectors


def _count_features(counts: Rows) -> Floats:
    return np.column_stack([np.ones(len(counts)), np.log1p(counts)])


class BprDescent(Descent):
    def __init__(self, ratings: Ratings, held_out: Mask, config: BprConfig, context: Context) -> None:
        values = np.ones(len(ratings), np.float32) if ratings.values is None else ratings.values
        # A job has two item groups, paired anew each epoch, so that every two items come to be compared.
        # To draw evenly from all pairs at once, there must be one job.
        grid = Grid(ratings, values, held_out, 2, context, 1 if config.as_printed else MOST_USER_GROUPS)
        super().__init__(ratings, grid, config.factors, 0.03, context)
        self.config = config
        self.in_use = grid.items.placed(ratings.counts("items")) > 0
        # Rows that are updated often take smaller steps, so that one learning rate suits sparse and dense data.
        updates = ratings.counts("users"), ratings.counts("items") + len(ratings) / self.in_use.sum()
        power = 0 if config.as_printed else -0.5
        self.step_scales = (
            grid.users.placed((1 + updates[0] / _UPDATES_AT_FULL_STEP) ** power),
            grid.items.placed((1 + updates[1] / _UPDATES_AT_FULL_STEP) ** power),
        )
        self.rating_pairs = RatingPairs(grid.rows) if config.as_printed else None
        if held_out.any():
            self._sample_negatives(ratings, held_out)

    def _sample_negatives(self, ratings: Ratings, held_out: Mask) -> None:
        """Validation ranks each held-out item among one sample of items, counting those that it should outrank."""
        used = np.flatnonzero(ratings.counts("items"))
        generator = self.context.child("rivals").rng()  # The label is part of the seed.
        negatives = np.sort(generator.permutation(used)[:_VALIDATION_NEGATIVES])
        # The grid keeps held-out rows in their original order.
        users = ratings.users[held_out]
        rated = ratings.matrix()[:, negatives][users].toarray() > 0
        self.is_negative = ~rated if self.config.pairs != "ratings" else np.zeros_like(rated)
        if self.config.pairs != "unobserved":
            negatives_ratings = ratings.matrix(ratings.rated)[:, negatives][users].toarray()
            self.is_negative |= rated & (negatives_ratings < ratings.rated[held_out, None])
        self.negatives, self.items_per_negative = self.grid.items.places[negatives], len(used) / len(negatives)

    def train_block(self, user_group: int, item_groups: list[int], rate: float, seed: int) -> None:
        config = self.config
        decays = [rate * penalty for penalty in config.penalties(config.regularization)]
        steps = np.array([rate, *decays, _BIAS_STEP_SCALE * config.biases], np.float32)
        slopes = _SLOPES[:0] if config.as_printed else _SLOPES
        for triples in self._triples(user_group, item_groups, seed):
            _descend(triples, *self.vectors, self.biases[1], *self.step_scales, slopes, steps, self.lane_blocks)

    def _triples(self, user_group: int, item_groups: list[int], seed: int) -> list[Rows]:
        if self.rating_pairs:
            return [self.rating_pairs.draw(seed)]
        rows = np.concatenate([self.grid.block(user_group, group) for group in item_groups])
        batches = []
        if self.config.pairs != "ratings":
            ranges = self.grid.items.edges[np.add.outer(item_groups, [0, 1])]
            batches.append(unobserved_pairs(rows, ranges, self.in_use, seed))
        if self.config.pairs != "unobserved":
            batches.append(lower_rated_pairs(rows, seed))
        return batches

    def validation_loss(self) -> float:
        """Minus the NDCG of the held-out items, from their estimated ranks in the whole catalogue."""
        (user_vectors, item_vectors), biases, rows = self.vectors, self.biases[1], self.grid.held_out
        negatives = np.ascontiguousarray(item_vectors[self.negatives].T)

        def gains(part: slice) -> float:
            users, items = user_vectors[rows[part, 0]], rows[part, 1]
            own = np.einsum("ij,ij->i", users, item_vectors[items]) + biases[items]
            scores = users @ negatives
            scores += biases[self.negatives]
            ahead = np.count_nonzero((scores >= own[:, None]) & self.is_negative[part], axis=1)
            return float(np.sum(1 / np.log2(2 + ahead * self.items_per_negative)))

        if not np.abs(item_vectors).max() < 1e6:
            return np.nan
        return -sum(self.context.map(gains, spans(len(rows), 512))) / len(rows)


@kernel
def _descend(
    triples: Rows,
    users: Floats,
    items: Floats,
    biases: Floats,
    user_scales: Floats,
    item_scales: Floats,
    slopes: Floats,
    steps: Floats,
    lane_blocks: tuple[int, ...],
) -> None:
    """One step per (user, better item, worse item) down -log(sigmoid(margin)) plus half the penalty.

    Without a table of `slopes`, they are computed.
    """
    width, one = len(lane_blocks) * LANES, np.float32(1)
    rate, user_decay, item_decay, bias_scale = steps[0], steps[1], steps[2], steps[3]
    last_cell = np.float32(len(slopes) - 1)
    for row in range(len(triples)):
        user, better, worse = np.uint32(triples[row, 0]), np.uint32(triples[row, 1]), np.uint32(triples[row, 2])
        at_user, at_better, at_worse = np.int64(user) * width, np.int64(better) * width, np.int64(worse) * width
        products = lanes.splat(0)
        for lane in range(0, width, LANES):
            difference = lanes.load(items, at_better + lane) - lanes.load(items, at_worse + lane)
            products = lanes.multiply_add(lanes.load(users, at_user + lane), difference, products)
        margin = biases[better] - biases[worse] + lanes.total(products)
        if len(slopes):
            cell = (margin + np.float32(_MAX_MARGIN)) * np.float32(_STEPS_PER_UNIT)
            cell = cell if cell > 0 else np.float32(0)  # Also catches NaN.
            gradient = rate * slopes[np.uint32(cell if cell < last_cell else last_cell)]
        else:
            gradient = rate / (one + np.exp(margin))
        scale, scale_better, scale_worse = user_scales[user], item_scales[better], item_scales[worse]
        kept_better, kept_worse = one - item_decay * scale_better, one - item_decay * scale_worse
        biases[better] = kept_better * biases[better] + gradient * scale_better * bias_scale
        biases[worse] = kept_worse * biases[worse] - gradient * scale_worse * bias_scale
        step, up, down = (
            lanes.splat(gradient * scale),
            lanes.splat(gradient * scale_better),
            lanes.splat(-gradient * scale_worse),
        )
        keep, keep_better, keep_worse = (
            lanes.splat(one - user_decay * scale),
            lanes.splat(kept_better),
            lanes.splat(kept_worse),
        )
        for lane in range(0, width, LANES):
            p = lanes.load(users, at_user + lane)
            q_better, q_worse = lanes.load(items, at_better + lane), lanes.load(items, at_worse + lane)
            lanes.store(users, at_user + lane, lanes.multiply_add(step, q_better - q_worse, keep * p))
            lanes.store(items, at_better + lane, lanes.multiply_add(up, p, keep_better * q_better))
            lanes.store(items, at_worse + lane, lanes.multiply_add(down, p, keep_worse * q_worse))
