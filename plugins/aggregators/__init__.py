"""Built-in aggregators."""

from tastebridge.core import Aggregator, hookimpl


@hookimpl
def tastebridge_aggregators() -> list[type[Aggregator]]:
    return []
