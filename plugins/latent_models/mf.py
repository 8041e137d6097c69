"""Matrix factorisation of ratings by least squares."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Factors, Floats, Mask, Ratings, Rows
from tastebridge.core.kernels import LANES, kernel, lanes
from tastebridge.plugins.latent_models.descent import (
    REFIT_ABOVE_SHARE,
    Descent,
    DescentConfig,
    DescentModel,
    Prior,
    Schedule,
)
from tastebridge.plugins.latent_models.grid import Grid

_EQUAL_STEPS = Schedule(first_rate=0.05, epochs_per_check=1, warm_up_epochs=5, least_gain=5e-4, halvings=4)
_STEPS_BY_COUNT = Schedule(
    first_rate=0.15,
    epochs_per_check=1,
    warm_up_epochs=2,
    least_gain=0.015,
    halvings=3,
    held_out_share=REFIT_ABOVE_SHARE,
)
"""A row with n ratings takes 1 / sqrt(1 + n / count) of the step: short histories learn fast, and long ones are not
shaken by each rating. With a smaller start and penalty, this reaches a lower error than equal steps in half the epochs,
but not on small data. Tuned on validation parts of MovieLens, BeerAdvocate, Douban and generated ratings."""
_FEWEST_FOR_STEPS_BY_COUNT = 250_000
_VECTOR_COUNT, _BIAS_COUNT, _BIAS_STEP = 100, 20, 0.5
_LARGEST_DECAY = 0.9  # Of a vector or a bias in one update, which must not change its sign.
_LOOK_AHEAD = 16
_LARGEST_ERROR = 6.0  # In standard deviations. An outlier's step must not throw the factors out.


class MfConfig(DescentConfig):
    fixed_by: ClassVar = {"as_printed": {"biases": False, "prior": 0, "validation": 0}}
    defaults_by: ClassVar = {"as_printed": {"epochs": 30, "learning_rate": 0.003, "regularization": 0.01}}

    biases: bool = Field(True, description="Learn a mean and user and item biases; the paper's model has none")
    learning_rate: float | None = Field(
        None, gt=0, description="Every row's first step size, on standardised ratings; by default 0.05, or its own"
    )
    regularization: float | None = Field(
        None, ge=0, description="Penalty on a vector's squared length, per rating; by default 0.03, on large data 0.02"
    )
    prior: float | None = Field(
        None, ge=0, description="Penalty on a vector's squared length, once; by default 5, and 0 without biases"
    )
    spread: float | None = Field(
        None, gt=0, le=1, description="Of the first factors; by default 0.05, on large data 0.008"
    )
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
    validation_rows = 20_000

    def schedule(self, ratings: Ratings, prior: Prior | None) -> Schedule:
        if self.config.learning_rate is not None:
            return replace(_EQUAL_STEPS, first_rate=self.config.learning_rate)
        # Large steps need validation to halve them. They would upset factors that carry the mean, or follow a prior.
        allows_large_steps = self.validation_count(ratings) and self.config.biases and prior is None
        return _STEPS_BY_COUNT if allows_large_steps and len(ratings) >= _FEWEST_FOR_STEPS_BY_COUNT else _EQUAL_STEPS

    def start(self, ratings: Ratings, held_out: Mask, schedule: Schedule, context: Context) -> Descent:
        return MfDescent(ratings, held_out, self.config, schedule is _STEPS_BY_COUNT, context)

    def train(self, ratings: Ratings, prior: Prior | None, context: Context) -> None:
        super().train(ratings, prior, context)
        if self.curve and self.config.biases:
            self.noise = max(min(self.curve), 0.05) ** 2 * ratings.moments[1] ** 2


class MfDescent(Descent):
    def __init__(self, ratings: Ratings, held_out: Mask, config: MfConfig, by_count: bool, context: Context) -> None:
        self.config, self.by_count = config, by_count
        self.mean, self.unit = ratings.moments if config.biases else (0.0, _root_mean_square(ratings.rated))
        self.unit = 1.0 if config.as_printed else self.unit
        values = ratings.rated - np.float32(self.mean)
        values /= np.float32(self.unit)
        grid = Grid(ratings, values, held_out, 1, context)
        spread, regularization = (0.008, 0.02) if by_count else (0.05, 0.03)
        penalties = config.penalties(regularization if config.regularization is None else config.regularization)
        super().__init__(ratings, grid, config.factors, config.spread or spread, context)
        self.units = np.array([self.unit**0.5] * self.width + [self.unit], np.float32)
        if not config.biases:
            # The factors must carry the mean, and those of a row with few ratings would never get there from zero.
            level = ratings.moments[0] / self.unit / self.width
            self.centres = (abs(level) ** 0.5, math.copysign(abs(level) ** 0.5, level))
            for vectors, centre in zip(self.vectors, self.centres, strict=True):
                vectors[:, : self.width] += centre
        self.terms = (
            grid.users.placed(self._row_terms(ratings.counts("users"), penalties[0])),
            grid.items.placed(self._row_terms(ratings.counts("items"), penalties[1])),
        )

    def _row_terms(self, counts: Rows, penalty: float) -> Floats:
        """Rows x 4: at a step size of 1, the steps of each row's vector and bias, then their decays."""
        config, shares = self.config, 1 / np.maximum(counts, 1)  # A once-only penalty is spread over the row's ratings.
        # It shrinks short histories towards the biases, or without those towards a rating of 0.
        prior = 5.0 * config.biases if config.prior is None else config.prior
        decays = np.column_stack([penalty + prior * shares, config.bias_prior * shares])
        steps = np.ones_like(decays) * [1, config.biases]
        if self.by_count:
            steps *= [1, _BIAS_STEP] / np.sqrt(1 + counts[:, None] / [_VECTOR_COUNT, _BIAS_COUNT])
            steps /= np.maximum(_STEPS_BY_COUNT.first_rate * steps * decays / _LARGEST_DECAY, 1)
        return np.hstack([steps, steps * decays])

    def _pass(self, rows: Rows, rate: float) -> float:
        largest_error = np.finfo(np.float32).max if self.config.as_printed else np.float32(_LARGEST_ERROR)
        return _descend(
            rows,
            *self.vectors,
            *self.biases,
            self.terms[0],
            self.terms[1],
            np.float32(rate),
            largest_error,
            self.lane_blocks,
        )

    def train_block(self, user_group: int, item_groups: list[int], rate: float, seed: int) -> None:
        self._pass(self.grid.block(user_group, item_groups[0]), rate)

    def validation_loss(self) -> float:
        return float(np.sqrt(self._pass(self.grid.held_out, 0) / len(self.grid.held_out)))

    def factors(self) -> Factors:
        standard = super().factors()
        return Factors(standard.users * self.units, standard.items * self.units, self.mean)


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean(dtype=np.float64))) or 1.0


@kernel
def _descend(
    rows: Rows,
    users: Floats,
    items: Floats,
    user_biases: Floats,
    item_biases: Floats,
    user_terms: Floats,
    item_terms: Floats,
    rate: np.float32,
    largest_error: np.float32,
    lane_blocks: tuple[int, ...],
) -> float:
    """One step per row down half its squared error plus its part of the penalties. Returns the squared errors' sum."""
    values, width, one, squares = rows.view(np.float32), len(lane_blocks) * LANES, np.float32(1), 0.0
    for row in range(len(rows)):
        user, item = np.uint32(rows[row, 0]), np.uint32(rows[row, 1])
        at_user, at_item = np.int64(user) * width, np.int64(item) * width
        products = lanes.splat(0)
        for lane in range(0, width, LANES):
            products = lanes.multiply_add(
                lanes.load(users, at_user + lane), lanes.load(items, at_item + lane), products
            )
        user_bias, item_bias = user_biases[user], item_biases[item]
        error = values[row, 2] - user_bias - item_bias - lanes.total(products)
        squares += error * error
        pull = rate * min(max(error, -largest_error), largest_error)
        user_biases[user] = user_bias * (one - rate * user_terms[user, 3]) + pull * user_terms[user, 1]
        item_biases[item] = item_bias * (one - rate * item_terms[item, 3]) + pull * item_terms[item, 1]
        user_step, keep_user = lanes.splat(pull * user_terms[user, 0]), lanes.splat(one - rate * user_terms[user, 2])
        item_step, keep_item = lanes.splat(pull * item_terms[item, 0]), lanes.splat(one - rate * item_terms[item, 2])
        coming = np.uint64(min(row + _LOOK_AHEAD, len(rows) - 1))
        next_user, next_item = rows[coming, 0] * width, rows[coming, 1] * width
        for lane in range(0, width, LANES):
            lanes.prefetch(users, next_user + lane)
            lanes.prefetch(items, next_item + lane)
            p, q = lanes.load(users, at_user + lane), lanes.load(items, at_item + lane)
            lanes.store(users, at_user + lane, lanes.multiply_add(user_step, q, keep_user * p))
            lanes.store(items, at_item + lane, lanes.multiply_add(item_step, p, keep_item * q))
    return squares
