"""The task that tuning imitates where no experiment says what it is."""

from tastebridge.core.data.dataset import Dataset
from tastebridge.core.project.tuning_spec import HIDDEN_BY_TIMING, Hidden
from tastebridge.core.stages.evaluation.timing import timing_of


def hidden_by_time(data: Dataset) -> Hidden | None:
    """`future` if every domain has dates, `last` if every one has an order, and otherwise None."""
    timing = timing_of(data)
    return None if timing is None else HIDDEN_BY_TIMING[timing]
