"""Built-in evaluators."""

from tastebridge.core import Evaluator, hookimpl
from tastebridge.plugins.evaluators.cold_start import ColdStart
from tastebridge.plugins.evaluators.fixed import Fixed
from tastebridge.plugins.evaluators.given_n import GivenN
from tastebridge.plugins.evaluators.holdout import Holdout
from tastebridge.plugins.evaluators.k_fold import KFold
from tastebridge.plugins.evaluators.later import Later
from tastebridge.plugins.evaluators.next_event import Next


@hookimpl
def tastebridge_evaluators() -> list[type[Evaluator]]:
    return [ColdStart, Later, Next, Holdout, KFold, GivenN, Fixed]
