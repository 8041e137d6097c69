"""The hooks a plugin can implement. Each only hands over classes or commands; the engine calls them directly."""

from collections.abc import Iterable

import click
import pluggy

from tastebridge.core.base.component import Component

PROJECT = "tastebridge"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def tastebridge_latent_models() -> Iterable[type[Component]]:
    """Classes that turn one domain's ratings into user and item factors."""
    raise NotImplementedError


@hookspec
def tastebridge_selections() -> Iterable[type[Component]]:
    """Classes that pick the shared users or items on which a mapper trains."""
    raise NotImplementedError


@hookspec
def tastebridge_mappers() -> Iterable[type[Component]]:
    """Classes that map source vectors to target vectors."""
    raise NotImplementedError


@hookspec
def tastebridge_aggregators() -> Iterable[type[Component]]:
    """Classes that learn how each user weighs the criteria."""
    raise NotImplementedError


@hookspec
def tastebridge_evaluators() -> Iterable[type[Component]]:
    """Classes that split a dataset and measure a model on each split."""
    raise NotImplementedError


@hookspec
def tastebridge_metrics() -> Iterable[type[Component]]:
    """Classes that turn predicted ratings or lists, and the truth, into a value per user."""
    raise NotImplementedError


@hookspec
def tastebridge_methods() -> Iterable[type[Component]]:
    """Classes that turn a dataset into a model."""
    raise NotImplementedError


@hookspec
def tastebridge_data_sources() -> Iterable[type[Component]]:
    """Classes that turn an address into Arrow record batches."""
    raise NotImplementedError


@hookspec
def tastebridge_rerankers() -> Iterable[type[Component]]:
    """Classes that turn a user's scored candidates into their list."""
    raise NotImplementedError


@hookspec
def tastebridge_commands() -> Iterable[click.Command]:
    """Commands to add to `tastebridge`."""
    raise NotImplementedError
