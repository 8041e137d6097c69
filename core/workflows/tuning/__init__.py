"""Grids and searches over any setting."""

from tastebridge.core.base.errors import import_extra
from tastebridge.core.project.tuning_spec import Tuning
from tastebridge.core.stages.search_space import Space, spelt
from tastebridge.core.stages.wrapper import Wrapper
from tastebridge.core.store.stage_cache import with_temporary_cache
from tastebridge.core.workflows.experiments.trials import evaluate
from tastebridge.core.workflows.tuning.search import explore
from tastebridge.core.workflows.tuning.task import hidden_by_time

__all__ = [
    "Space",
    "Tuning",
    "Wrapper",
    "evaluate",
    "explore",
    "hidden_by_time",
    "import_extra",
    "spelt",
    "with_temporary_cache",
]
