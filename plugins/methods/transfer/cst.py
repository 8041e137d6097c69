"""Source vectors as the prior of the target's."""

from tastebridge.core import Context, Dataset, Floats, TastebridgeError
from tastebridge.plugins.methods.transfer.base import PriorTransfer


class Cst(PriorTransfer):
    """Coordinate system transfer (Pan et al., AAAI 2010), as the EMCDR paper uses it.

    It factorises the source, then the target with a penalty on |target vector - source vector * units|^2 for each
    shared user or item. `units` has an entry per column, and converts between the two rating scales.
    """

    name = "cst"

    def check(self, data: Dataset) -> None:
        super().check(data)
        if len(data.sources) != 1:
            raise TastebridgeError(f"'cst' needs one source domain, not {len(data.sources)}")

    def fit(self, data: Dataset, context: Context) -> None:
        self.source = context.child("source").fit(self.config.latent_model, data.sources[0])
        vectors = self.source.factors.vectors(data.shared)
        self.units = self.units_of(data.target, vectors.shape[1]) / self.units_of(data.sources[0], vectors.shape[1])
        priors = vectors * self.units
        self.target = self.fit_near(data.target, data.shared, priors, data.in_source, context.child("target"))
        self.factors = self.target.factors

    def priors(self, history: Dataset, context: Context) -> Floats:
        return self.source.fold_in(history.sources[0], history.shared, context) * self.units
