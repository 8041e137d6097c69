"""Why an item is in a list: how far its score falls when one rating is taken out of the user's history."""

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, runs_of, starts_of
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import UnsupportedError
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings
from tastebridge.core.stages.predictor import Predictor

REASONS = 3
PART = 32
"""A longer history is dealt into parts of at most this size, so that the cost is linear in its length."""
_BYSTANDERS = 16

Reason = tuple[int, int]
"""A domain (0 is the target) and an item's row in it."""


def reasons(predictor: Predictor, user: int, items: Rows, context: Context) -> list[list[Reason]]:
    """For each item, the liked items that lift it most above the rest of the catalogue, strongest first."""
    data = predictor.data
    if predictor.has_new_items:
        raise UnsupportedError("new items are not explained")
    domains = data.domains if data.shared == "users" else (data.target,)
    rows = [np.arange(*domain.starts[user : user + 2]) if user >= 0 else np.arange(0) for domain in domains]
    places, entries = np.repeat(np.arange(len(domains)), [*map(len, rows)]), np.concatenate(rows)
    if not (count := len(entries)):
        return [[] for _ in items]
    part_of, owners, members = _leaving_each_out(count)

    def made_up(place: int, domain: Ratings) -> Ratings:
        mine = places[members] == place
        picked, starts = entries[members[mine]], starts_of(np.bincount(owners[mine], minlength=len(part_of)))
        return Ratings(
            starts, domain.items[picked], domain.item_count, None if domain.values is None else domain.values[picked]
        )

    target, *sources = map(made_up, range(len(domains)), domains)
    method = predictor.method.fold_in(Dataset(target, tuple(sources), data.shared), "users", context)
    scored = np.concatenate([items, np.linspace(0, data.target.item_count - 1, _BYSTANDERS, dtype=np.int32)])
    users = np.repeat(np.arange(len(part_of), dtype=np.int32), len(scored))
    scores = np.nan_to_num(method.score(users, np.tile(scored, len(part_of)), context)).reshape(len(part_of), -1)
    margins: Floats = scores[:, : len(items)] - np.median(scores[:, len(items) :], axis=1, keepdims=True)
    lifts = margins[count + part_of[:count]] - margins[:count]
    # A dislike can lift an item, by lowering its rivals, but that is no reason to give anyone.
    for place, (domain, trained) in enumerate(zip(domains, predictor.trained_on.domains, strict=False)):
        if domain.values is not None:
            lifts[np.flatnonzero(places == place)[domain.values[rows[place]] < trained.dislike_threshold]] = 0
    rounding = 1e-5 * np.abs(scores).max()
    return [
        [
            (int(places[entry]), int(domains[places[entry]].items[entries[entry]]))
            for entry in np.argsort(-column, kind="stable")[:REASONS]
            if column[entry] > rounding
        ]
        for column in lifts.T
    ]


def _leaving_each_out(count: int) -> tuple[Rows, Rows, Rows]:
    """Made-up users: user e has entry e's part without e, and the users after those each have a whole part.

    Gives each user's part, and their entries as pairs of user and entry.
    """
    parts = -(-count // PART)
    part_of = np.concatenate([np.arange(count) % parts, np.arange(parts)])
    sizes = (count - part_of + parts - 1) // parts
    owners = np.repeat(np.arange(len(part_of)), sizes)
    members = part_of[owners] + parts * runs_of(np.zeros_like(sizes), sizes)
    return part_of, owners[owners != members], members[owners != members]
