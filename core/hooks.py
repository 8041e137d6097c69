"""The hooks a plugin can implement. Each only hands over classes or commands; the engine calls them directly."""

from collections.abc import Iterable

import click
import pluggy

from tastebridge.core.component import Component
from tastebridge.core.stages.aggregator import Aggregator
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.latent_model import LatentModel
from tastebridge.core.stages.mapper import Mapper
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.metric import MetricFormula
from tastebridge.core.stages.selection import Selection

PROJECT = "tastebridge"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

STAGE_OF_HOOK: dict[str, type[Component]] = {
    "tastebridge_latent_models": LatentModel,
    "tastebridge_selections": Selection,
    "tastebridge_mappers": Mapper,
    "tastebridge_aggregators": Aggregator,
    "tastebridge_evaluators": Evaluator,
    "tastebridge_metrics": MetricFormula,
    "tastebridge_methods": Method,
}


@hookspec
def tastebridge_latent_models() -> Iterable[type[LatentModel]]:
    """Classes that turn one domain's ratings into user and item factors."""
    raise NotImplementedError


@hookspec
def tastebridge_selections() -> Iterable[type[Selection]]:
    """Classes that pick the shared users or items on which a mapper trains."""
    raise NotImplementedError


@hookspec
def tastebridge_mappers() -> Iterable[type[Mapper]]:
    """Classes that map source vectors to target vectors."""
    raise NotImplementedError


@hookspec
def tastebridge_aggregators() -> Iterable[type[Aggregator]]:
    """Classes that learn how each user weighs the criteria."""
    raise NotImplementedError


@hookspec
def tastebridge_evaluators() -> Iterable[type[Evaluator]]:
    """Classes that split a dataset and measure a model on each split."""
    raise NotImplementedError


@hookspec
def tastebridge_metrics() -> Iterable[type[MetricFormula]]:
    """Classes that turn predicted ratings or lists, and the truth, into a value per user."""
    raise NotImplementedError


@hookspec
def tastebridge_methods() -> Iterable[type[Method]]:
    """Classes that turn a dataset into a model."""
    raise NotImplementedError


@hookspec
def tastebridge_commands() -> Iterable[click.Command]:
    """Commands to add to `tastebridge`."""
    raise NotImplementedError
