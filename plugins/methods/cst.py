"""Coordinate system transfer (Pan et al., AAAI 2010), as the EMCDR paper uses it: source vectors are the prior."""

import numpy as np

from tastebridge.core import Context, Dataset, Floats, TastebridgeError
from tastebridge.plugins.methods.transfer import Anchored


class Cst(Anchored):
    name = "cst"

    def check(self, data: Dataset) -> None:
        super().check(data)
        if len(data.sources) != 1:
            raise TastebridgeError(f"'cst' needs one source domain, not {len(data.sources)}")

    def fit(self, data: Dataset, context: Context) -> None:
        self.source = context.child("source").fit(self.config.latent_model, data.sources[0])
        vectors = self.source.factors.vectors(data.shared)
        # A bias is in the ratings' units, and a factor in their root.
        ratio = data.target.moments[1] / data.sources[0].moments[1] if self.predicts_ratings else 1.0
        self.units = np.array([ratio**0.5] * (vectors.shape[1] - 1) + [ratio], np.float32)
        priors = vectors * self.units
        self.target = self.fit_near(data.target, data.shared, priors, data.in_source, context.child("target"))
        self.factors = self.target.factors

    def priors(self, history: Dataset, context: Context) -> Floats:
        return self.source.fold_in(history.sources[0], history.shared, context) * self.units
