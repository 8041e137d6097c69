"""The shape of `registry.yaml`."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from tastebridge.core.choice import Choice, choose
from tastebridge.core.config import Config, FilePath, OneOrMore, invalid
from tastebridge.core.data.loading import DatasetSpec
from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.method import Method

DEFAULT_METHOD = "emcdr"
T = TypeVar("T")
Seed = Annotated[int, Field(ge=0, lt=2**63)]


def _name_in(section: str) -> AfterValidator:
    """Check a reference to another section. A method's name stands for a model with its defaults."""

    def check(name: str, info: ValidationInfo) -> str:
        valid = (info.context or {}).get("names", {}).get(section)
        if valid is not None and name not in valid:
            raise invalid(unknown(section.removesuffix("s"), name, valid))
        return name

    return AfterValidator(check)


DatasetName = Annotated[str, _name_in("datasets")]
ModelName = Annotated[str, _name_in("models")]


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


class DeploymentSpec(Config):
    dataset: DatasetName
    model: ModelName = DEFAULT_METHOD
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
