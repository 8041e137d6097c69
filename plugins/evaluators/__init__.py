"""Built-in evaluators."""

from tastebridge.core import Evaluator, hookimpl
from tastebridge.plugins.evaluators.cold_start import ColdStart
from tastebridge.plugins.evaluators.fixed import Fixed


@hookimpl
def tastebridge_evaluators() -> list[type[Evaluator]]:
    return [ColdStart, Fixed]
