"""Stochastic gradient descent that sets its own step and stopping point on held-out training rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Factors, Floats, LatentModel, Mask, Ratings, Rows, Side, TastebridgeError
from tastebridge.core.kernels import LANES, padded, require_memory
from tastebridge.plugins.latent_models.grid import Grid

MAX_FACTORS = 1024
FEWEST_VALIDATION_ROWS = 20
REFIT_ABOVE_SHARE = 0.02
EPOCHS_WITHOUT_VALIDATION = 30


class DescentConfig(Config):
    factors: int = Field(20, ge=1, le=MAX_FACTORS, description="K, the length of a user's or item's vector")
    epochs: int = Field(200, ge=1, le=100_000, description="The most passes over the data")
    validation: float = Field(
        0.1, ge=0, le=0.5, description="Share of rows that decides when to stop; 0 runs every epoch"
    )
    item_regularization: float | None = Field(None, ge=0, description="For items, if not `regularization`")

    def penalties(self, regularization: float) -> tuple[float, float]:
        """On a user's vector and on an item's."""
        return regularization, regularization if self.item_regularization is None else self.item_regularization


@dataclass(frozen=True)
class Prior:
    """The arguments of `LatentModel.fit_near`."""

    side: Side
    vectors: Floats
    held: Mask
    pull: float
    """The share of its distance from the prior that a vector gives up after an epoch at the first step size."""


@dataclass(frozen=True)
class Schedule:
    """The step is halved whenever a check gains less than the share `least_gain` of the validation loss.

    Training ends at the stall after the last of the `halvings`.
    """

    first_rate: float
    epochs_per_check: int
    warm_up_epochs: int
    """Small starting factors take a while to grow, which must not pass for a stall."""
    least_gain: float
    halvings: int
    held_out_share: float = 1
    """At most. Up to REFIT_ABOVE_SHARE, it spares a second run on all the rows."""
    noise: float = 0
    """A later epoch is preferred to the best so far unless its loss is worse by more than this share."""


class Descent(ABC):
    """Parameters in training. Rows are in the grid's places, and padded for `lanes`."""

    def __init__(self, ratings: Ratings, grid: Grid, factors: int, spread: float, context: Context) -> None:
        self.grid, self.context, self.width = grid, context, factors
        generator = context.child("start").rng()
        vectors, biases = [], []
        for axis, counts in ((grid.users, ratings.counts("users")), (grid.items, ratings.counts("items"))):
            start = generator.random((len(counts), factors), np.float32)
            start -= np.float32(0.5)
            start *= axis.placed((counts > 0) * spread * 12**0.5)[:, None]
            vectors.append(padded(start))
            biases.append(np.zeros(len(counts), np.float32))
        self.vectors, self.biases = (vectors[0], vectors[1]), (biases[0], biases[1])
        self.lane_blocks = (0,) * (self.vectors[0].shape[1] // LANES)
        """An entry for each LANES columns. A tuple's length is part of its type, so a kernel that takes its width from
        this is compiled for that width, with its loops unrolled. That saves a quarter of the time."""
        self.units: Floats = np.ones(factors + 1, np.float32)
        """What each column of a vector is multiplied by to leave training."""
        self.centres = (0.0, 0.0)
        """What each side's factors start around."""
        self._pull: Callable[[float], None] = lambda rate: None

    def hold_near(self, prior: Prior, counts: Rows, first_rate: float) -> None:
        """Start at the prior, and after each epoch take the step that a squared distance from it calls for."""
        side = int(prior.side == "items")
        places = (self.grid.users, self.grid.items)[side].places[prior.held]
        means = (prior.vectors[prior.held] / self.units).astype(np.float32)
        vectors, biases = self.vectors[side][:, : self.width], self.biases[side]
        # The random part of the start stays, since factors that are all zero never move.
        vectors[places] += means[:, :-1] - self.centres[side]
        biases[places] = means[:, -1]
        is_rated = counts[prior.held] > 0
        places, means = places[is_rated], means[is_rated]

        def pull(rate: float) -> None:
            share = np.float32(1 - (1 - prior.pull) ** (rate / first_rate))
            vectors[places] += share * (means[:, :-1] - vectors[places])
            biases[places] += share * (means[:, -1] - biases[places])

        self._pull = pull

    @abstractmethod
    def train_block(self, user_group: int, item_groups: list[int], rate: float, seed: int) -> None: ...

    @abstractmethod
    def validation_loss(self) -> float: ...

    def run_epoch(self, epoch: int, rate: float) -> None:
        context = self.context.child(epoch)
        for jobs in self.grid.rounds(context):
            context.map(lambda job: self.train_block(*job, rate, context.seed + (job[0] << 8) + job[1][0]), jobs)
        self._pull(rate)

    def parameters(self) -> list[Floats]:
        return [*self.vectors, *self.biases]

    def factors(self) -> Factors:
        users, items = self.grid.users.places, self.grid.items.places
        return Factors.of(
            self.vectors[0][users, : self.width],
            self.vectors[1][items, : self.width],
            self.biases[0][users],
            self.biases[1][items],
        )


class DescentModel(LatentModel):
    """Halves the step whenever validation stalls, stops at the last halving, and keeps the best epoch."""

    config: DescentConfig
    validation_rows: ClassVar[int]
    """More than this many would cost time and training data without making the decision better."""

    @abstractmethod
    def schedule(self, ratings: Ratings, prior: Prior | None) -> Schedule: ...

    @abstractmethod
    def start(self, ratings: Ratings, held_out: Mask, schedule: Schedule, context: Context) -> Descent: ...

    def validation_count(self, ratings: Ratings) -> int:
        """How many rows are held out: none if they would be too few to decide anything."""
        count = min(int(len(ratings) * self.config.validation), self.validation_rows)
        return count if count >= FEWEST_VALIDATION_ROWS else 0

    def fit(self, ratings: Ratings, context: Context) -> None:
        self.train(ratings, None, context)

    def fit_near(self, ratings: Ratings, side: Side, priors: Floats, held: Mask, pull: float, context: Context) -> None:
        self.train(ratings, Prior(side, priors, held, pull), context)

    def train(self, ratings: Ratings, prior: Prior | None, context: Context) -> None:
        def begin(held_out: Mask) -> Descent:
            descent = self.start(ratings, held_out, schedule, context)
            if prior:
                descent.hold_near(prior, ratings.counts(prior.side), schedule.first_rate)
            return descent

        config, held_out = self.config, np.zeros(len(ratings), bool)
        needed = 16 * sum(ratings.shape) * (config.factors + 16) + 20 * len(ratings)
        require_memory(needed, f"'{self.name}' with {config.factors} factors", "use fewer factors")
        self.curve: list[float] = []
        schedule = self.schedule(ratings, prior)
        if count := min(self.validation_count(ratings), int(schedule.held_out_share * len(ratings))):
            held_out[context.child("validation").rng().choice(len(ratings), count, replace=False)] = True
            descent = begin(held_out)
            rates = self._search(descent, schedule, context)
            if count > REFIT_ABOVE_SHARE * len(ratings):
                descent = self._replay(begin(np.zeros_like(held_out)), rates, context)
        else:
            epochs = min(config.epochs, EPOCHS_WITHOUT_VALIDATION) if config.validation else config.epochs
            descent = self._replay(begin(held_out), [schedule.first_rate] * epochs, context)
        if not all(np.isfinite(array).all() for array in descent.parameters()):
            raise self._divergence(schedule)
        self.factors = descent.factors()

    def _replay(self, descent: Descent, rates: list[float], context: Context) -> Descent:
        for epoch in context.track(range(len(rates)), self.name):
            descent.run_epoch(epoch, rates[epoch])
        return descent

    def _search(self, descent: Descent, schedule: Schedule, context: Context) -> list[float]:
        """Train, leaving the best parameters in place, and give the step of each epoch that led to them."""
        rate, rates, best_epochs, stalls = schedule.first_rate, [], 0, 0
        kept = [np.empty_like(array) for array in descent.parameters()]
        untrained, best = descent.validation_loss(), np.inf
        for epoch in context.track(range(self.config.epochs), self.name):
            descent.run_epoch(epoch, rate)
            rates.append(rate)
            if len(rates) % schedule.epochs_per_check and len(rates) < self.config.epochs:
                continue
            loss = descent.validation_loss()
            if not loss <= 10 * abs(untrained) + 1:
                raise self._divergence(schedule)
            self.curve.append(loss)
            stalled = loss > best - schedule.least_gain * abs(loss) and epoch >= schedule.warm_up_epochs
            if loss - schedule.noise * abs(loss) < best:
                best, best_epochs = min(loss, best), len(rates)
                for copy, array in zip(kept, descent.parameters(), strict=True):
                    copy[:] = array
            # A run that is about to use up its epochs settles too, rather than end at its first step size.
            checks_left = (self.config.epochs - len(rates)) // schedule.epochs_per_check
            if stalled or (checks_left < schedule.halvings - stalls and epoch >= schedule.warm_up_epochs):
                rate, stalls = rate / 2, stalls + 1
                if stalls > schedule.halvings:
                    break
        for copy, array in zip(kept, descent.parameters(), strict=True):
            array[:] = copy
        return rates[:best_epochs]

    def _divergence(self, schedule: Schedule) -> TastebridgeError:
        return TastebridgeError(
            f"training '{self.name}' diverged: lower its learning_rate from {schedule.first_rate:g}"
        )
