"""Built-in mappers."""

from tastebridge.core import Mapper, hookimpl
from tastebridge.plugins.mappers.bridge import Bridge
from tastebridge.plugins.mappers.linear import Linear
from tastebridge.plugins.mappers.mlp import Mlp


@hookimpl
def tastebridge_mappers() -> list[type[Mapper]]:
    return [Linear, Mlp, Bridge]
