"""A generated shop's log, with dates, in which each user keeps to one genre."""

import numpy as np

from helpers.generated import columns
from tastebridge.core.project.stored_model import OpenVersion

START, DAY, DAYS = 1_700_000_000, 86_400, 100
END = START + DAYS * DAY
GENRES = 4
HEADER = ("user", "item", "rating", "time")
JAZZ = [f"t{k}" for k in range(0, 83, 4)]
JAZZ_FANS = [f"u{k}" for k in range(0, 131, 4)]
"""The items and the users of the first genre."""


def log_rows(users=131, items=83, each=12, seed=0):
    """Rows of (user, item, rating, time). User u<k> likes the items t<j> whose j leaves the same remainder by 4."""
    generator, rows = np.random.default_rng(seed), []
    for user in range(users):
        own = np.arange(items) % GENRES == user % GENRES
        appeal = 4 * own - np.arange(items) / items + generator.gumbel(size=items)
        for item in np.argsort(-appeal)[:each]:
            rating = float(generator.integers(4, 6) if own[item] else generator.integers(1, 3))
            rows.append((f"u{user}", f"t{item}", rating, int(generator.integers(START, END))))
    return rows


def log_spec(rows=None):
    return {"target": columns(rows or log_rows(), HEADER)}


def genre_of(name):
    return int(name[1:]) % GENRES


def liked(user, items, time=END, **more):
    """Events as `add_events` takes them, a second apart."""
    return [{"user": user, "item": item, "rating": 5, "time": time + k, **more} for k, item in enumerate(items)]


def run_on(item, users, time=END):
    """Each of the users likes the item, a minute apart."""
    return [{"user": user, "item": item, "rating": 5, "time": time + 60 * k} for k, user in enumerate(users)]


def items_of(project, user, n=10, name="shop", **more):
    return project.load(name).recommend(user, n, **more)["item"]


def following(project, name):
    """A function that stores events, and gives the model as a running server then has it."""
    opened = OpenVersion(project.store, project.catalog, name)

    def add(events):
        project.add_events(name, events)
        opened.catch_up(project.store.events.marks())
        return opened.model

    return add
