"""A latent model on the target alone, under its own name and with its own settings."""

from typing import ClassVar

from tastebridge.core import Choice, Context, Dataset, FactorMethod, LatentModel, Method, Side
from tastebridge.plugins.latent_models.bpr import Bpr, BprConfig
from tastebridge.plugins.latent_models.mf import Mf, MfConfig


class TargetOnly(FactorMethod):
    latent_model: ClassVar[type[LatentModel]]

    @property
    def predicts_ratings(self) -> bool:
        return self.latent_model.predicts_ratings

    def fit(self, data: Dataset, context: Context) -> None:
        self.latent = context.fit(Choice(self.latent_model, self.config), data.target)
        self.factors = self.latent.factors

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.copy_with(
            factors=self.factors.with_vectors(side, self.latent.fold_in(history.target, side, context))
        )


class TargetMf(TargetOnly):
    """The latent model `mf`, fitted to the target's ratings."""

    name, latent_model = "mf", Mf
    config: MfConfig


class TargetBpr(TargetOnly):
    """The latent model `bpr`, fitted to the target's pairs."""

    name, latent_model = "bpr", Bpr
    config: BprConfig
