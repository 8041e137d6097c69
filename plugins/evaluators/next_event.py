"""The next event: each user's last one, in whichever domain, is hidden, and tested if it is in the target."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, Floats, Split, TastebridgeError
from tastebridge.plugins.evaluators.cuts import require_times


class NextConfig(EvaluatorConfig):
    fold_in: bool = Field(False, description="Fit without the last two events, and ask with all but the last")


def cuts_before_last(data: Dataset, count: int) -> list[Floats]:
    """For each user, the cut just before their last event, then before their last but one, and so on.

    Only events of the goal's types count, and those at one time count as one. A user who would have nothing left
    before the earliest cut is not cut at all: theirs are infinite.
    """
    domains = [each.events for each in (data.domains if data.shared == "users" else data.domains[:1])]

    def latest(limits: Floats, *, of_goals: bool) -> Floats:
        found = np.full(len(limits), -np.inf)
        for events in (each.goals if of_goals else each for each in domains):
            assert events.times is not None, "the evaluator checks that there are times"
            before = events.times <= limits[events.users]
            np.maximum.at(found, events.users[before], events.times[before])
        return found

    cuts: list[Floats] = [np.full(data.target.user_count, np.inf)]
    for _ in range(count):
        cuts.append(np.nextafter(latest(cuts[-1], of_goals=True), -np.inf))
    has_past = np.isfinite(latest(cuts[-1], of_goals=False))
    return [np.where(has_past, cut, np.inf) for cut in cuts[1:]]


class Next(Evaluator):
    """Users are cut at different moments, so models get the order of each one's events, and no dates."""

    name = "next"
    config: NextConfig

    @property
    def cuts_by_time(self) -> bool:
        return True

    def check(self, data: Dataset) -> None:
        super().check(data)
        self._split(data)

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        yield self._split(data)

    def _split(self, data: Dataset) -> Split:
        require_times(data, "'next'", in_sources=data.shared == "users")
        cuts = cuts_before_last(data, 1 + self.config.fold_in)
        split = Split.at(
            data, cuts[-1], asked=cuts[0] if self.config.fold_in else None, repeats=self.config.repeat_items
        )
        if not split.test.any():
            raise TastebridgeError(
                f"'next' has nothing to test: no user has events at {len(cuts) + 1} different times "
                "of which the last is with a new target item"
            )
        return split
