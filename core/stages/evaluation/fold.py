"""A split applied to its dataset: what the model learns, what it is asked with, and what it is tested on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import UnsupportedError
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings, Side, other
from tastebridge.core.data.ids import UNKNOWN
from tastebridge.core.stages.evaluation.split import Cut, Split, is_before
from tastebridge.core.stages.evaluation.timing import Timing, per_user, timing_kept, users_domains, with_timing
from tastebridge.core.stages.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Fold:
    """The model trains on renumbered data that holds no trace of the other events."""

    data: Dataset
    split: Split
    substitute: Dataset | None = None
    """Learnt in place of the split's training rows, and cut as they would be. It is numbered as `data` is."""

    @cached_property
    def _visible(self) -> Dataset:
        """What may be learnt, numbered as the whole dataset is."""
        data, split = self.data, self.split
        if split.cut is None:
            # A published training file keeps even the views of someone who buys only in the test.
            is_published = data.target.parts is not None and data.target.parts.any()
            visible = self.substitute or (
                data.with_target(data.target.take(split.train)) if is_published else data.with_target_rows(split.train)
            )
            return visible if split.left_out is None else self._up_to(visible, np.inf)
        return self._up_to(self.substitute or data.with_target(data.target.take(split.train)), split.cut)

    def _up_to(self, data: Dataset, cut: Cut) -> Dataset:
        kept = is_before(data.target.events, cut)
        if self.split.left_out is not None:
            users, items = self.split.left_out
            kept &= ~users[data.target.events.users] & ~items[data.target.events.items]
        sources = data.sources
        # Where the domains share items, a source's users are other people, whom a cut per user does not concern.
        if data.shared == "users" or not isinstance(cut, np.ndarray):
            sources = tuple(source.events.take(is_before(source.events, cut)).ratings for source in sources)
        return Dataset(data.target.events.take(kept).ratings, sources, data.shared)

    @cached_property
    def _known(self) -> list[dict[Side, Mask]]:
        """For each domain, the users and items that the model has."""
        visible, shared = self._visible, self.data.shared
        known: list[dict[Side, Mask]] = []
        everywhere = visible.known(shared)
        for domain in visible.domains:
            known.append({shared: everywhere, other(shared): Dataset(domain, (), shared).known(other(shared))})
        return known

    @cached_property
    def timing(self) -> Timing | None:
        """What `training` has of the times: a split that ignores time hands over none."""
        return timing_kept(self._visible, self.test_events)

    @cached_property
    def training(self) -> Dataset:
        if self.split.validation is None:
            return self._learnt
        target, known = self.data.target, self._known[0]
        pairs = replace(target.with_values(target.values), times=self.times_for_model(target))
        # The model cannot score the other pairs, whatever its settings.
        pairs = pairs.take(self.split.validation & known["users"][target.users] & known["items"][target.items])
        return replace(self._learnt, validation=pairs.without_unused(known["users"], known["items"]))

    @cached_property
    def _learnt(self) -> Dataset:
        return self._for_model(self._visible.domains)

    def times_for_model(self, held_out: Events) -> Floats | None:
        """The times of rows that were held out, in the terms of `training`: in an order, each is its user's next."""
        if self.timing != "order":
            return held_out.times if self.timing else None
        last = np.fmax.reduce([per_user(np.fmax, domain.events) for domain in users_domains(self._learnt)])
        places: Floats = np.append(np.nan_to_num(last), 0)[self.model_rows("users")[held_out.users]] + 1
        return places

    @cached_property
    def history(self) -> Dataset | None:
        """Every event up to the split's `asked`, of the users and items that the model has."""
        if self.split.asked is None:
            return None
        domains = []
        earlier = users_domains(self._up_to(self.substitute or self.data, self.split.asked))
        for domain, known in zip(earlier, self._known, strict=False):
            events = domain.events
            domains.append(events.take(known["users"][events.users] & known["items"][events.items]).ratings)
        return self._for_model(tuple(domains))

    def _for_model(self, domains: tuple[Ratings, ...]) -> Dataset:
        pairs = zip(domains, self._known, strict=False)
        target, *sources = (domain.without_unused(known["users"], known["items"]) for domain, known in pairs)
        return with_timing(Dataset(target, tuple(sources), self.data.shared), self.timing)

    def asked(self, predictor: Predictor, context: Context) -> Predictor:
        """The predictor with `history` folded in. A method that cannot do that answers from what it was fitted on."""
        try:
            return predictor if self.history is None else predictor.with_history(self.history, "users", context)
        except UnsupportedError:
            return predictor

    @cached_property
    def test_events(self) -> Events:
        goals = self.data.target.take(self.split.test).events.goals
        if (
            self.split.repeats
            and (start := self.split.cut if self.split.asked is None else self.split.asked) is not None
        ):
            goals = goals.take(~is_before(goals, start))
        return goals if self.split.until is None else goals.take(is_before(goals, self.split.until))

    @cached_property
    def test(self) -> Ratings:
        """The test rows without their criteria, numbered as the whole dataset is."""
        target = self.data.target
        if self.split.until is None and not self.split.repeats:
            return target.with_values(target.values).take(self.split.test)
        pairs = self.test_events.ratings
        return pairs.with_values(pairs.values)

    @cached_property
    def withheld(self) -> Events:
        """The pairs that are no candidates for a list: those had already, and those that the split sets aside."""
        split, target = self.split, self.data.target
        if split.cut is None:
            return target.with_values(None).take(~split.test)
        # What happens after the test must not narrow the candidates.
        goals = target.events.goals
        return goals.take(is_before(goals, split.cut if split.asked is None else split.asked)).latest_of_pairs()

    def model_rows(self, side: Side, domain: int = 0) -> Rows:
        """The model's row for each of the dataset's users or items; by default the target's."""
        known = self._known[domain][side]
        return np.where(known, np.cumsum(known) - 1, UNKNOWN).astype(np.int32)

    def tie_seeds(self) -> Rows:
        """For each user, the number that orders their tied items. Users met only in cut source rows do not shift it."""
        counted = np.ones(self.data.target.user_count, bool)
        if self.split.cut is not None:
            counted = self._visible.with_target(self.data.target).known("users")
        seeds: Rows = np.cumsum(counted) - 1
        return seeds

    def history_lengths(self) -> Rows:
        """How many ratings the model had from each of the dataset's users, in any domain."""
        lengths: Rows = np.sum([domain.counts("users") for domain in users_domains(self._visible)], axis=0)
        return lengths

    def user_groups(self) -> dict[str, Mask]:
        """The dataset's users by what the model had of them: target events, only something else, or nothing."""
        warm, known = self._visible.target.events.counts("users") > 0, self._known[0]["users"]
        return {"warm": warm, "new": known & ~warm, "unknown": ~known}
