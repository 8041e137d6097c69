"""A metric's figures as the cells of a table."""

import statistics
from collections.abc import Sequence

from tastebridge.core.data.latex import Best
from tastebridge.core.stages.evaluation import fallback_share
from tastebridge.core.stages.evaluation.measures import GROUP_MARK, Meaning


def figure_cells(
    rivals: Sequence[Sequence[float]], metric: str, meaning: Meaning, *, scale: float = 1, decimals: int = 4
) -> list[str | None]:
    """From each model's values in its trials, a cell such as `0.9123 ± 0.0040`, or None if it has none.

    The best is marked, unless all are alike. Means that print alike share the first place.
    """
    means = {place: round(scale * statistics.fmean(values), decimals) for place, values in enumerate(rivals) if values}
    gains = [meaning.gain(mean) for mean in means.values()]
    cells: list[str | None] = [None] * len(rivals)
    for place, mean in means.items():
        text = f"{mean:.{decimals}f}"
        if len(rivals[place]) > 1 and metric.partition(GROUP_MARK)[0] not in fallback_share.MEANINGS:
            text += f" ± {scale * statistics.stdev(rivals[place]):.{decimals}f}"
        is_best = meaning.higher_is_better is not None and min(gains) < max(gains) == meaning.gain(mean)
        cells[place] = Best(text) if is_best else text
    return cells


def in_table_order(meanings: dict[str, Meaning]) -> list[str]:
    """Rating errors come first, even if the first model only ranks, and the fallback's shares last."""
    return sorted(meanings, key=lambda name: (meanings[name].judges != "ratings", name in fallback_share.MEANINGS))
