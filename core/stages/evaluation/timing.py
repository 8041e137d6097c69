"""What a dataset's times allow, and how much of them a split may hand to a model."""

from dataclasses import replace
from typing import Literal

import numpy as np

from tastebridge.core.base.arrays import Floats, starts_of
from tastebridge.core.data.clock import has_order, is_clock
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings

Timing = Literal["clock", "order"]


def timing_of(data: Dataset) -> Timing | None:
    """`clock` if every domain has dates, `order` if every one has times that are not dates, and otherwise None."""
    columns = [domain.events.times for domain in data.domains]
    if all(map(is_clock, columns)):
        return "clock"
    return "order" if all(has_order(times) and not is_clock(times) for times in columns) else None


def timing_kept(training: Dataset, test: Events) -> Timing | None:
    """How far a split respects time. `test` has the users of `training`.

    `clock`: no training event is later than any test event, so the times can stay as they are.
    `order`: that holds only within each tested user's own events.
    None: the test is not of the future, so a model that forecast would be answering the wrong question.
    """
    if test.times is None or np.isnan(test.times).all():
        return None
    timed = [domain.events.times for domain in training.domains if domain.events.times is not None]
    if max((np.fmax.reduce(times, initial=-np.inf) for times in timed), default=-np.inf) <= np.nanmin(test.times):
        return "clock"
    last_learnt = np.fmax.reduce([per_user(np.fmax, domain.events) for domain in users_domains(training)])
    leads = per_user(np.fmin, test) - last_learnt
    leads = leads[~np.isnan(leads)]
    return "order" if len(leads) and (leads >= 0).all() else None


def with_timing(data: Dataset, timing: Timing | None) -> Dataset:
    """The data with its times as they are, as places in each user's own order, or without them."""
    if timing == "clock":
        return data
    domains = [domain.without("times") for domain in data.domains]
    if timing == "order":
        timed = [place for place, domain in enumerate(users_domains(data)) if domain.events.times is not None]
        events = [data.domains[place].events for place in timed]
        for place, each, places in zip(timed, events, _places_in_order(events), strict=True):
            domains[place] = replace(each, times=places).ratings
    return Dataset(domains[0], tuple(domains[1:]), data.shared)


def users_domains(data: Dataset) -> tuple[Ratings, ...]:
    """The domains that the target's users are in."""
    return data.domains if data.shared == "users" else data.domains[:1]


def per_user(extreme: np.ufunc, events: Events) -> Floats:
    """`np.fmin` or `np.fmax` of each user's times; NaN for a user with none."""
    found, active = np.full(events.user_count, np.nan), events.counts("users") > 0
    if events.times is not None and len(events):
        found[active] = extreme.reduceat(events.times, events.starts[:-1][active])
    return found


def _places_in_order(domains: list[Events]) -> list[Floats]:
    """For each event, 1 + the number of earlier distinct times that its user has in all these domains."""
    users = np.concatenate([events.users for events in domains])
    times = np.concatenate([events.times for events in domains if events.times is not None])
    order = np.lexsort((times, users))
    steps = np.cumsum(np.diff(times[order], prepend=np.nan) != 0)
    firsts = starts_of(np.bincount(users))[users[order]]
    places = np.empty(len(times))
    places[order] = steps - steps[firsts] + 1
    places[np.isnan(times)] = np.nan
    return np.split(places, np.cumsum([len(events) for events in domains])[:-1])
