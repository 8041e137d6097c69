"""The shape of `registry.yaml`."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import Field, model_validator

from tastebridge.core.choice import Choice, choose
from tastebridge.core.config import Config, FilePath, OneOrMore
from tastebridge.core.data.loading import DatasetSpec
from tastebridge.core.deployments.spec import DeploymentSpec
from tastebridge.core.engine.references import DEFAULT_METHOD, DatasetName, ModelName, Seed
from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.method import Method

T = TypeVar("T")


class ModelSpec(Config):
    """One model, outside a registry."""

    model: Choice[Method] = choose(DEFAULT_METHOD)
    seed: Seed = 0


class ExperimentSpec(Config):
    dataset: DatasetName
    models: OneOrMore[ModelName] = Field(min_length=1)
    baselines: OneOrMore[ModelName] = ("ave", "bias", "popular")
    evaluator: Choice[Evaluator] = choose("cold-start")
    seed: Seed = 0


class PluginsSpec(Config):
    files: OneOrMore[FilePath] = ()
    disable: OneOrMore[str] = ()


class Registry(Config):
    store: FilePath = Field(default="tastebridge.db")  # type: ignore[assignment]
    plugins: PluginsSpec = Field(default_factory=PluginsSpec)
    datasets: dict[str, DatasetSpec] = Field(default_factory=dict)
    models: dict[str, Choice[Method]] = Field(default_factory=dict)
    experiments: dict[str, ExperimentSpec] = Field(default_factory=dict)
    deployments: dict[str, DeploymentSpec] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _allow_empty_sections(cls, given: Any) -> Any:
        return (
            {key: value for key, value in given.items() if value is not None} if isinstance(given, Mapping) else given
        )


def entry(section: Mapping[str, T], kind: str, name: str) -> T:
    if name not in section:
        raise TastebridgeError(unknown(kind, name, section))
    return section[name]
