"""Why an item is in a list: how far its score falls when one item is taken out of the user's history."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, runs_of
from tastebridge.core.base.context import Context
from tastebridge.core.base.table import cells
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings
from tastebridge.core.model.history_events import as_ratings, events_at, events_of
from tastebridge.core.stages.predictor import Predictor

REASONS = 3
PART = 32
"""A longer history is dealt into parts of at most this size, so that the cost is linear in its length."""
MOST_JUDGED = 512
"""Items of one history. Each is a fold-in, so this bounds the time of an explanation."""
RECENT_EVENTS = 3
_CONTEXT_ITEMS = 8
_EVENTS_PER_ITEM = 100
_BYSTANDERS = 16
_ALIKE = 0.2  # The least cosine at which one item is said to be like another.


@dataclass(frozen=True)
class Reason:
    domain: int
    """0 is the target."""
    item: int
    is_recent: bool
    """Whether it is among the user's last few events."""
    types: tuple[str, ...]
    """Of the user's events on the item, earliest first."""
    rating: float | None
    """The user's latest, if they gave one."""


@dataclass(frozen=True)
class _History:
    """One user's events in each domain, and an entry for each item among them."""

    events: list[Events]
    places: Rows
    """Each entry's domain."""
    starts: Rows
    counts: Rows
    """The entry's rows in its domain's events: the latest, if there are very many."""
    later: Floats
    """How many of the user's other events are not before the entry's last. Infinite where the model has no order."""

    @classmethod
    def of(cls, predictor: Predictor, user: int) -> "_History":
        data = predictor.data
        domains = data.domains if data.shared == "users" else (data.target,)
        events = [events_of(domain.events, np.array([user])) for domain in domains]
        ends = [np.flatnonzero(np.diff(each.items, append=-1)) + 1 for each in events]
        counts = np.minimum(np.concatenate([np.diff(each, prepend=0) for each in ends]), _EVENTS_PER_ITEM)
        times = [
            each.times if each.times is not None and timeline and timeline.has_order else np.full(len(each), np.nan)
            for each, timeline in zip(events, predictor.trained_on.timelines, strict=False)
        ]
        lasts = np.concatenate([column[each - 1] for column, each in zip(times, ends, strict=True)])
        ordered = np.concatenate(times)
        ordered = np.sort(ordered[~np.isnan(ordered)])
        later = np.where(np.isnan(lasts), np.inf, len(ordered) - 1 - np.searchsorted(ordered, lasts))
        places = np.repeat(np.arange(len(domains)), [*map(len, ends)])
        return cls(events, places, np.concatenate(ends) - counts, counts, later)

    def latest(self, count: int) -> "_History":
        """At most so many entries. Among those without an order it is a fixed sample, which favours no domain."""
        if len(self.later) <= count:
            return self
        lots = np.random.default_rng(0).random(len(self.later))
        kept = np.sort(np.lexsort((lots, self.later))[:count])
        return replace(
            self, places=self.places[kept], starts=self.starts[kept], counts=self.counts[kept], later=self.later[kept]
        )

    def made_up(self, place: int, owners: Rows, members: Rows, user_count: int) -> Events:
        """The events in one domain of users who each have some of the entries."""
        mine = self.places[members] == place
        owners, members = owners[mine], members[mine]
        counts = np.bincount(owners, self.counts[members], user_count).astype(np.int64)
        return events_at(self.events[place], runs_of(self.starts[members], self.counts[members]), counts)

    def disliked(self, trained: tuple[Ratings, ...]) -> Mask:
        disliked = np.zeros(len(self.places), bool)
        for place, (events, known) in enumerate(zip(self.events, trained, strict=False)):
            if (ratings := events.ratings).values is not None:
                mine = self.places == place
                low = ratings.items[ratings.values < known.dislike_threshold]
                disliked[mine] = np.isin(events.items[self.starts[mine]], low)
        return disliked

    def among(self, items: tuple[Rows, ...]) -> Mask:
        """Which entries are among these items of each domain."""
        among = np.zeros(len(self.places), bool)
        for place, (events, rows) in enumerate(zip(self.events, items, strict=False)):
            mine = self.places == place
            among[mine] = np.isin(events.items[self.starts[mine]], rows)
        return among

    def reason(self, entry: int) -> Reason:
        place, start = int(self.places[entry]), self.starts[entry]
        events = self.events[place]
        rows = slice(start, start + self.counts[entry])
        types = [] if events.types is None else events.types[rows].tolist()
        given = [] if events.values is None else [value for value in cells(events.values[rows]) if value is not None]
        names = tuple(events.type_names[code] for code in types)
        is_recent = bool(self.later[entry] < RECENT_EVENTS)
        return Reason(place, int(events.items[start]), is_recent, names, given[-1] if given else None)


def reasons(
    predictor: Predictor, user: int, items: Rows, denied: tuple[Rows, ...], context: Context
) -> list[list[Reason]]:
    """For each item, the liked items that lift it most above the rest of the catalogue, strongest first."""
    history, trained = _History.of(predictor, user).latest(MOST_JUDGED), predictor.trained_on.domains
    if not (count := len(history.places)):
        return [[] for _ in items]
    part_of, owners, members = _leaving_each_out(history.later)
    user_count = count + int(part_of.max()) + 1
    target, *sources = (
        as_ratings(history.made_up(place, owners, members, user_count), trained[place])
        for place in range(len(history.events))
    )
    method = predictor.method.fold_in(Dataset(target, tuple(sources), predictor.data.shared), "users", context)
    scored = np.concatenate([items, np.linspace(0, target.item_count - 1, _BYSTANDERS, dtype=np.int32)])
    users = np.repeat(np.arange(user_count, dtype=np.int32), len(scored))
    scores = np.nan_to_num(method.score(users, np.tile(scored, user_count), context)).reshape(user_count, -1)
    margins: Floats = scores[:, : len(items)] - np.median(scores[:, len(items) :], axis=1, keepdims=True)
    lifts = margins[count + part_of] - margins[:count]
    # A dislike can lift an item, by lowering its rivals, but that is no reason to give anyone.
    lifts[history.disliked(trained) | history.among(denied)] = 0
    rounding = 1e-5 * np.abs(scores).max()
    return [
        [history.reason(entry) for entry in np.argsort(-column, kind="stable")[:REASONS] if column[entry] > rounding]
        for column in lifts.T
    ]


def likenesses(
    predictor: Predictor, user: int, items: Rows, denied: tuple[Rows, ...], context: Context
) -> list[list[Reason]]:
    """For each new item, the user's liked target items whose vectors are nearest to its own, nearest first.

    New items and a made-up history cannot be folded in together, so nothing can be taken out to see the effect.
    """
    history = _History.of(predictor.fitted, user)
    unfit = history.disliked(predictor.trained_on.domains) | history.among(denied)
    liked = np.flatnonzero((history.places == 0) & ~unfit)
    known = predictor.fitted.item_space.directions[history.events[0].items[history.starts[liked]]]
    return [
        [history.reason(liked[place]) for place in np.argsort(-row, kind="stable")[:REASONS] if row[place] > _ALIKE]
        for row in predictor.item_space.directions[items] @ known.T
    ]


def _leaving_each_out(later: Floats) -> tuple[Rows, Rows, Rows]:
    """Made-up users: user e has entry e's part without e, and the users after those each have a whole part.

    Gives each entry's part, and the users' entries as sorted pairs of user and entry. Where there is an order, the
    latest entries are a part of their own, and the very latest join every other, so that no old entry seems recent.
    """
    count = len(later)
    latest = np.argsort(later, kind="stable")[: min(PART, np.count_nonzero(np.isfinite(later)))]
    others = np.setdiff1d(np.arange(count), latest)
    dealt = -(-len(others) // PART) if count > PART else 0
    judged = [others[first::dealt] for first in range(dealt)]
    parts = [np.union1d(part, latest[:_CONTEXT_ITEMS]) for part in judged]
    if rest := np.sort(latest if dealt else np.arange(count)).tolist():
        judged.append(np.array(rest))
        parts.append(judged[-1])
    part_of = np.empty(count, np.int64)
    for number, part in enumerate(judged):
        part_of[part] = number
    histories = [parts[number] for number in (*part_of.tolist(), *range(len(parts)))]
    owners, members = np.repeat(np.arange(len(histories)), [*map(len, histories)]), np.concatenate(histories)
    return part_of, owners[owners != members], members[owners != members]
