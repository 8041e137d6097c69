"""Matrix factorisation of ratings by least squares."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Factors, Floats, Mask, Ratings, Rows
from tastebridge.core.kernels import LANES, kernel, lanes
from tastebridge.plugins.latent_models.descent import Descent, DescentConfig, DescentModel, Prior
from tastebridge.plugins.latent_models.grid import Grid

_LOOK_AHEAD = 4
_LARGEST_ERROR = 6.0  # In standard deviations. An outlier's step must not throw the factors out.


class MfConfig(DescentConfig):
    fixed_by: ClassVar = {"as_printed": {"biases": False, "prior": 0, "validation": 0}}
    defaults_by: ClassVar = {"as_printed": {"epochs": 30, "learning_rate": 0.003, "regularization": 0.01}}

    biases: bool = Field(True, description="Learn a mean and user and item biases; the paper's model has none")
    learning_rate: float = Field(0.05, gt=0, description="The first step size, on standardised ratings")
    regularization: float = Field(0.03, ge=0, description="Penalty on a vector's squared length, per rating")
    prior: float | None = Field(
        None, ge=0, description="Penalty on a vector's squared length, once; by default 5, and 0 without biases"
    )
    spread: float = Field(0.05, gt=0, le=1, description="Of the first factors; many factors do better with less")
    bias_prior: float = Field(4.0, ge=0, description="Penalty on a squared bias, once")
    as_printed: bool = Field(False, description="The EMCDR paper's equation 6, with nothing added")


class Mf(DescentModel):
    """rating = mean + user bias + item bias + user vector . item vector (Koren, Bell and Volinsky, 2009).

    On standardised ratings it minimises the squared errors plus, for each user and item with n ratings,
    (regularization * n + prior) * |vector|^2 + bias_prior * bias^2. Each side is rows x (`factors` + 1), bias last.
    The defaults were tuned on validation parts of the accuracy benchmark's training data (docs/accuracy.md).

    `as_printed` is equation 6 of the EMCDR paper: a constant step on the ratings as given, with no error clipped.
    """

    name = "mf"
    config: MfConfig
    predicts_ratings = True
    validation_rows, epochs_per_check, warm_up_epochs, least_gain, halvings = 20_000, 1, 5, 5e-4, 4

    def start(self, ratings: Ratings, held_out: Mask, context: Context) -> Descent:
        return MfDescent(ratings, held_out, self.config, context)

    def train(self, ratings: Ratings, prior: Prior | None, context: Context) -> None:
        super().train(ratings, prior, context)
        if self.curve and self.config.biases:
            self.noise = max(min(self.curve), 0.05) ** 2 * ratings.moments[1] ** 2


class MfDescent(Descent):
    def __init__(self, ratings: Ratings, held_out: Mask, config: MfConfig, context: Context) -> None:
        self.config = config
        self.mean = float(ratings.rated.mean(dtype=np.float64)) if config.biases else 0.0
        values = ratings.rated - np.float32(self.mean)
        self.unit = 1.0 if config.as_printed else float(np.sqrt(np.square(values).mean(dtype=np.float64))) or 1.0
        values /= np.float32(self.unit)
        grid = Grid(ratings, values, held_out, 1, context)
        super().__init__(ratings, grid, config.factors, config.spread, context)
        self.units = np.array([self.unit**0.5] * self.width + [self.unit], np.float32)
        if not config.biases:
            # The factors must carry the mean, and those of a row with few ratings would never get there from zero.
            level = ratings.moments[0] / self.unit / self.width
            self.centres = (abs(level) ** 0.5, math.copysign(abs(level) ** 0.5, level))
            for vectors, centre in zip(self.vectors, self.centres, strict=True):
                vectors[:, : self.width] += centre
        # A once-only penalty is spread over the row's ratings.
        self.shares = [
            axis.placed(1 / np.maximum(counts, 1))
            for axis, counts in ((grid.users, ratings.counts("users")), (grid.items, ratings.counts("items")))
        ]

    def _pass(self, rows: Rows, rate: float) -> float:
        config = self.config
        # It shrinks short histories towards the biases, or without those towards a rating of 0.
        prior = 5.0 * config.biases if config.prior is None else config.prior
        steps = np.array([1, *config.penalties, prior, config.biases, config.bias_prior * config.biases], np.float32)
        steps *= np.float32(rate)
        largest_error = np.finfo(np.float32).max if config.as_printed else np.float32(_LARGEST_ERROR)
        return _descend(rows, *self.vectors, *self.biases, self.shares[0], self.shares[1], steps, largest_error)

    def train_block(self, user_group: int, item_groups: list[int], rate: float, seed: int) -> None:
        self._pass(self.grid.block(user_group, item_groups[0]), rate)

    def validation_loss(self) -> float:
        return float(np.sqrt(self._pass(self.grid.held_out, 0) / len(self.grid.held_out)))

    def factors(self) -> Factors:
        standard = super().factors()
        return Factors(standard.users * self.units, standard.items * self.units, self.mean)


@kernel
def _descend(
    rows: Rows,
    users: Floats,
    items: Floats,
    user_biases: Floats,
    item_biases: Floats,
    user_shares: Floats,
    item_shares: Floats,
    steps: Floats,
    largest_error: np.float32,
) -> float:
    """One step per row down half its squared error plus its part of the penalties. Returns the squared errors' sum."""
    rate, user_decay, item_decay = steps[0], steps[1], steps[2]
    prior, bias_rate, bias_prior = steps[3], steps[4], steps[5]
    values, width, one, squares = rows.view(np.float32), users.shape[1], np.float32(1), 0.0
    for row in range(len(rows)):
        user, item, coming = np.uint32(rows[row, 0]), np.uint32(rows[row, 1]), min(row + _LOOK_AHEAD, len(rows) - 1)
        at_user, at_item = np.int64(user) * width, np.int64(item) * width
        next_user, next_item = rows[coming, 0] * width, rows[coming, 1] * width
        products = lanes.splat(0)
        for lane in range(0, width, LANES):
            lanes.prefetch(users, next_user + lane)
            lanes.prefetch(items, next_item + lane)
            products = lanes.multiply_add(
                lanes.load(users, at_user + lane), lanes.load(items, at_item + lane), products
            )
        user_bias, item_bias = user_biases[user], item_biases[item]
        error = values[row, 2] - user_bias - item_bias - lanes.total(products)
        squares += error * error
        error = min(max(error, -largest_error), largest_error)
        user_share, item_share = user_shares[user], item_shares[item]
        user_biases[user] = user_bias + bias_rate * error - bias_prior * user_share * user_bias
        item_biases[item] = item_bias + bias_rate * error - bias_prior * item_share * item_bias
        step = lanes.splat(rate * error)
        keep_user, keep_item = (
            lanes.splat(one - user_decay - prior * user_share),
            lanes.splat(one - item_decay - prior * item_share),
        )
        for lane in range(0, width, LANES):
            p, q = lanes.load(users, at_user + lane), lanes.load(items, at_item + lane)
            lanes.store(users, at_user + lane, lanes.multiply_add(step, q, keep_user * p))
            lanes.store(items, at_item + lane, lanes.multiply_add(step, p, keep_item * q))
    return squares
