"""What EMCDR and its paper's cross-domain baselines have in common."""

from abc import abstractmethod
from typing import Self

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Choice,
    Config,
    Context,
    Dataset,
    FactorMethod,
    Floats,
    LatentModel,
    Mask,
    Method,
    Ratings,
    Side,
    TastebridgeError,
    choose,
)
from tastebridge.core.scoring import Erasure, Extra


class TransferConfig(Config):
    latent_model: Choice[LatentModel] = choose("mf")


class NoTransfer(FactorMethod):
    """A transfer method's latent model on the target alone. Whoever has no target ratings gets the mean vector."""

    name = "no-transfer"
    config: TransferConfig

    @property
    def predicts_ratings(self) -> bool:
        return self.config.latent_model.component.predicts_ratings

    def fit(self, data: Dataset, context: Context) -> None:
        # With the seed that the transfer methods give the target, so that the cache trains it once for all of them.
        self.target = context.child("target").fit(self.config.latent_model, data.target)
        vectors = self.target.factors.vectors(data.shared).copy()
        vectors[~data.in_target] = self.target.typical(data.shared)
        self.factors = self.target.factors.with_vectors(data.shared, vectors)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        vectors = self.target.fold_in(history.target, side, context)
        return self.copy_with(factors=self.factors.with_vectors(side, vectors))


class Transfer(FactorMethod):
    """A method that needs a source, and ends in the target factors of its `latent_model`."""

    config: TransferConfig

    @property
    def predicts_ratings(self) -> bool:
        return self.config.latent_model.component.predicts_ratings

    @property
    def uses_sources(self) -> bool:
        return True

    def without(self, extra: Extra) -> Method:
        return NoTransfer(latent_model=self.config.latent_model) if extra == "source" else self

    def without_users(self, erasure: Erasure) -> Self:
        """A subclass keeps a source's latent model as `source`, or several as `sources`."""
        state, sources = self.state(), dict[str, object]()
        if "source" in state:
            sources["source"] = erasure.of(state["source"], 1)
        if "sources" in state:
            sources["sources"] = [erasure.of(model, place) for place, model in enumerate(state["sources"], start=1)]
        return erasure.inside(self, **sources)

    def check(self, data: Dataset) -> None:
        if not data.sources:
            raise TastebridgeError(f"'{self.name}' needs a source domain")
        if self.predicts_ratings and any(domain.values is None for domain in data.domains):
            name = self.config.latent_model.component.name
            raise TastebridgeError(f"'{name}' needs ratings, but a domain has none: set latent_model to bpr")


class PriorTransferConfig(TransferConfig):
    pull: float = Field(0.5, gt=0, le=1, description="How firmly a vector is held to its prior; 1 fixes it there")


class PriorTransfer(Transfer):
    """The sources give each shared user or item a prior for its target vector, which is all that a cold one has."""

    config: PriorTransferConfig
    target: LatentModel

    def check(self, data: Dataset) -> None:
        super().check(data)
        if not (kind := self.config.latent_model.component).takes_prior():
            raise TastebridgeError(
                f"'{self.name}' trains towards a prior, which '{kind.name}' cannot: it has no fit_near"
            )

    @abstractmethod
    def priors(self, history: Dataset, context: Context) -> Floats:
        """A target vector for each newcomer, from their source ratings."""

    def units_of(self, ratings: Ratings, width: int) -> Floats:
        """The unit of each column of a domain's vectors: the ratings' spread for a bias, its root for a factor."""
        spread = ratings.moments[1] if self.predicts_ratings else 1.0
        return np.array([spread**0.5] * (width - 1) + [spread], np.float32)

    def fit_near(self, ratings: Ratings, side: Side, priors: Floats, held: Mask, context: Context) -> LatentModel:
        model = self.config.latent_model.build()
        model.fit_near(ratings, side, priors, held, self.config.pull, context)
        return model

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        start = None
        if history.sources and history.in_source.any():
            start = np.where(history.in_source[:, None], self.priors(history, context), self.target.typical(side))
        vectors = self.target.fold_in(history.target, side, context, start)
        return self.copy_with(factors=self.factors.with_vectors(side, vectors))
