"""A peer's settings, chosen by a grid search on validation data.

Every trial's figure is recorded in searches.json, and only trials that it lacks are run.
Delete an entry to search again, as is needed after its data or its library has changed.
"""

import itertools
import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from timing.bench import note

RECORD = Path(__file__).with_name("searches.json")
_AS_GOOD = {-1: 0.003, 1: 0.02}
"""An error within 0.3% of the best, or a ranking figure within 2%, counts as equally good."""


@dataclass(frozen=True)
class Search:
    """The values to try, by setting. The time of a fit grows with the product of the `effort` settings."""

    others: dict
    effort: dict = field(default_factory=dict)

    def chosen(self, name, validation_quality, sign):
        """The least effort that is as good as the best, so that no peer is slowed for a negligible gain.

        Among the trials of that effort the best wins. `sign` is 1 if a higher quality is better, or else -1.
        """
        grid = self.effort | self.others
        trials = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        scores = [sign * _recorded(name, settings, validation_quality) for settings in trials]
        least = max(scores) - _AS_GOOD[sign] * abs(max(scores))
        good = [(settings, score) for settings, score in zip(trials, scores, strict=True) if score >= least]
        best = min(good, key=lambda trial: (math.prod(trial[0][key] for key in self.effort), -trial[1]))[0]
        if at_edge := [key for key, values in self.others.items() if best[key] in (min(values), max(values))]:
            note(f"{name}: the chosen {' and '.join(at_edge)} is at the edge of the grid")
        return best


def _recorded(name, settings, validation_quality):
    label = ", ".join(f"{key} {value}" for key, value in settings.items())
    figure = json.loads(RECORD.read_text()).get(name, {}).get(label)
    if figure is None:
        figure = round(validation_quality(settings), 5)
        record = json.loads(RECORD.read_text())  # Again, since another benchmark may have added to it meanwhile.
        record.setdefault(name, {})[label] = figure
        RECORD.write_text(json.dumps(record, indent=1) + "\n")
    return figure
