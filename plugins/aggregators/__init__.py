"""Built-in aggregators."""

from tastebridge.core import Aggregator, hookimpl
from tastebridge.plugins.aggregators.equal import Equal
from tastebridge.plugins.aggregators.exact import Exact
from tastebridge.plugins.aggregators.ga import Ga


@hookimpl
def tastebridge_aggregators() -> list[type[Aggregator]]:
    return [Ga, Exact, Equal]
