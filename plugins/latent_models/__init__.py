"""Built-in latent models."""

from tastebridge.core import LatentModel, hookimpl
from tastebridge.plugins.latent_models.bpr import Bpr
from tastebridge.plugins.latent_models.mf import Mf


@hookimpl
def tastebridge_latent_models() -> list[type[LatentModel]]:
    return [Mf, Bpr]
