"""The shape of `registry.yaml`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, field_validator, model_validator

from tastebridge.core.base import defaults
from tastebridge.core.base.choice import Choice, choose
from tastebridge.core.base.config import Config, FilePath, OneOrMore, invalid
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.project.deployment_spec import DeploymentSpec
from tastebridge.core.project.references import DatasetName, ModelName, Seed
from tastebridge.core.project.slice_spec import Slice
from tastebridge.core.project.tuning_spec import Tuning
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.method import Method

T = TypeVar("T")
MAX_SWEEP = 1000
MAX_SEEDS = 1000
SeedCount = Annotated[int, Field(ge=1, le=MAX_SEEDS, strict=True)]
SeedList = Annotated[tuple[Seed, ...], Field(min_length=1, max_length=MAX_SEEDS)]


class ModelSpec(Config):
    """One model, outside a registry."""

    model: Choice[Method] = choose(defaults.METHOD)
    seed: Seed = 0


class ExperimentSpec(Config):
    dataset: DatasetName
    domain: str | None = Field(None, description="The domain to test, where the dataset has several targets")
    models: OneOrMore[ModelName] = Field(min_length=1)
    baselines: OneOrMore[ModelName] | None = Field(None, description="By default the usual ones that suit the data")
    evaluator: Choice[Evaluator] = choose(defaults.COLD_EVALUATOR)
    sweep: dict[str, Annotated[OneOrMore[Any], Field(min_length=1)]] = Field(
        default_factory=dict, description="Settings and their values; each model runs with every combination"
    )
    tuning: Tuning = Field(default_factory=Tuning.model_construct)
    seed: Seed = 0
    seeds: SeedCount | SeedList = Field(
        1, description="How many times each model is trained on each split, or the very seeds to train with"
    )
    slices: OneOrMore[Slice] = Field((), description="Groups of users or items to give results for, besides all")

    @field_validator("seeds", mode="before")
    @classmethod
    def _check_seeds(cls, given: object) -> object:
        """Not left to the union, which would report a mistake once for each of its members."""
        if not isinstance(given, list | tuple):
            return TypeAdapter(SeedCount).validate_python(given)
        seeds = TypeAdapter(SeedList).validate_python(given)
        if len(set(seeds)) < len(seeds):
            raise invalid("a seed is named twice, and the same training is no new evidence")
        return seeds

    @field_validator("sweep")
    @classmethod
    def _limit_sweep(cls, sweep: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
        if math.prod(map(len, sweep.values())) > MAX_SWEEP:
            raise invalid(f"past the limit of {MAX_SWEEP:,} combinations")
        return sweep


class PluginsSpec(Config):
    files: OneOrMore[FilePath] = ()
    disable: OneOrMore[str] = ()


class CacheSpec(Config):
    gigabytes: float = Field(2, ge=0, description="The most that the store caches; the least recently used goes first")


class Registry(Config):
    store: FilePath = Field(default="tastebridge.db")  # type: ignore[assignment]
    cache: CacheSpec = Field(default_factory=CacheSpec.model_construct)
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
