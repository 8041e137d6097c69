"""EMCDR: embed each domain, then map source vectors into the target's space."""

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Choice,
    Context,
    Dataset,
    Factors,
    Floats,
    LatentModel,
    Mapper,
    Mask,
    Method,
    Ratings,
    Selection,
    Side,
    TastebridgeError,
    choose,
)
from tastebridge.core.scoring import RatedVectors
from tastebridge.plugins.methods.transfer.base import Transfer, TransferConfig


class EmcdrConfig(TransferConfig):
    source_model: Choice[LatentModel] | None = Field(None, description="For the source, if not `latent_model`")
    selection: Choice[Selection] = choose("popularity")
    mapper: Choice[Mapper] = choose("linear")


class Emcdr(Transfer):
    """Embedding and mapping (Man, Shen, Jin and Cheng, IJCAI 2017).

    It factorises each domain, then fits `mapper` to minimise |map(source vector) - target vector|^2 over the selected
    shared users or items. One with only source ratings gets map(source vector) as its target vector. The two domains'
    vectors may differ in width. A mapper with `uses_ratings` gets the ratings too, and may have another objective.
    """

    name = "emcdr"
    config: EmcdrConfig

    @property
    def _source_model(self) -> Choice[LatentModel]:
        return self.config.source_model or self.config.latent_model

    def check(self, data: Dataset) -> None:
        if len(data.sources) != 1:
            raise TastebridgeError(f"'emcdr' needs one source domain, not {len(data.sources)}")
        domains = (
            ("latent_model", self.config.latent_model, data.target),
            ("source_model", self._source_model, data.sources[0]),
        )
        for (setting, model, ratings), domain in zip(domains, ("target", "source"), strict=True):
            if model.component.predicts_ratings and ratings.values is None:
                raise TastebridgeError(
                    f"'{model.component.name}' needs ratings, but the {domain} has none: set {setting} to bpr"
                )

    def fit(self, data: Dataset, context: Context) -> None:
        side, source = data.shared, data.sources[0]
        shared = np.flatnonzero(data.in_source & data.in_target)
        counts = source.counts(side)[shared], data.target.counts(side)[shared]
        selected = np.zeros_like(data.in_source)
        selected[shared[self.config.selection.build().select(*counts, context.child("selection"))]] = True
        if not selected.any():
            raise TastebridgeError(
                f"the selection kept none of the {len(shared):,} shared {side}, so no map can be learnt"
            )

        self.source = context.child("source").fit(self._source_model, source)
        self.target = context.child("target").fit(self.config.latent_model, data.target)
        self.mapper = context.child("mapper").fit(
            self.config.mapper,
            self._for_mapper(self.source, self.source.factors, source, side, selected),
            self._for_mapper(self.target, self.target.factors, data.target, side, selected),
        )
        target_vectors, cold = self.target.factors.vectors(side).copy(), data.in_source & ~data.in_target
        if cold.any():
            target_vectors[cold] = self.mapper.map(
                self._for_mapper(self.source, self.source.factors, source, side, cold)
            )
        self.factors = self.target.factors.with_vectors(side, target_vectors)
        # One copy of the target's vectors is enough to store.
        self.target.factors = self.factors

    def _for_mapper(
        self, model: LatentModel, factors: Factors, ratings: Ratings, side: Side, rows: Mask
    ) -> Floats | RatedVectors:
        if self.config.mapper.component.uses_ratings:
            return RatedVectors.of(factors, ratings, side, model.predicts_ratings).take(rows)
        return factors.vectors(side)[rows]

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        """The mapped source vector is the starting point, which any target ratings then correct."""
        start = np.tile(self.target.typical(side), (len(history.target.counts(side)), 1))
        if history.sources and history.in_source.any():
            source, known = history.sources[0], history.in_source
            factors = self.source.factors.with_vectors(side, self.source.fold_in(source, side, context))
            start[known] = self.mapper.map(self._for_mapper(self.source, factors, source, side, known))
        vectors = self.target.fold_in(history.target, side, context, start) if len(history.target) else start
        return self.copy_with(factors=self.factors.with_vectors(side, vectors))
