"""The module that the entry point names. Its hooks hand over the classes."""

from tastebridge.core import Aggregator, Evaluator, LatentModel, Mapper, Selection, hookimpl
from tastebridge_example.balanced import Balanced
from tastebridge_example.implicit_als import ImplicitAls
from tastebridge_example.leave_one_out import LeaveOneOut
from tastebridge_example.nnls import Nnls
from tastebridge_example.procrustes import Procrustes


@hookimpl
def tastebridge_latent_models() -> list[type[LatentModel]]:
    return [ImplicitAls]


@hookimpl
def tastebridge_selections() -> list[type[Selection]]:
    return [Balanced]


@hookimpl
def tastebridge_mappers() -> list[type[Mapper]]:
    return [Procrustes]


@hookimpl
def tastebridge_aggregators() -> list[type[Aggregator]]:
    return [Nnls]


@hookimpl
def tastebridge_evaluators() -> list[type[Evaluator]]:
    return [LeaveOneOut]
