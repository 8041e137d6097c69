"""A deployment's entry in the registry."""

from tastebridge.core.config import Config
from tastebridge.core.engine.references import DEFAULT_METHOD, DatasetName, ModelName, Seed


class DeploymentSpec(Config):
    dataset: DatasetName
    model: ModelName = DEFAULT_METHOD
    seed: Seed = 0
