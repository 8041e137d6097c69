"""Small generated inputs with the corners that real data has: empty rows, blanks and a user of one opinion."""

from dataclasses import replace

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.data.attributes import Attributes
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings

SHARED, WIDTH, COLD = 60, 30, 10
CRITERIA = ("value", "service", "rooms")


def _domain(tastes: Floats, width: int, skipped: slice, generator: np.random.Generator) -> Ratings:
    rated = generator.random((len(tastes), width)) < 0.4
    rated[skipped] = False
    users, items = np.nonzero(rated)
    merits = generator.normal(0, 0.6, (len(CRITERIA), width, tastes.shape[1]))
    appeal = (merits[:, items] * tastes[users]).sum(axis=2) + generator.normal(3, 0.4, (len(CRITERIA), len(users)))
    criteria = np.clip(appeal.round(), 1, 5).astype(np.float32)
    criteria[:, users == COLD] = 4
    overall = np.average(criteria, axis=0, weights=[3, 2, 1]).round()
    criteria[generator.random(criteria.shape) < 0.05] = np.nan
    return Ratings.from_rows(
        users,
        items,
        (len(tastes), width),
        overall,
        criteria=dict(zip(CRITERIA, criteria, strict=True)),
        times=1.7e9 + 1e7 * generator.permutation(len(users)) / len(users),
    )


def sample_datasets() -> dict[str, Dataset]:
    """By description. The first shared users or items have no target ratings, and the last none in the source."""
    generator = np.random.default_rng(0)
    tastes = generator.normal(size=(SHARED, 2))
    target = _domain(tastes, WIDTH, slice(COLD), generator)
    source = replace(_domain(tastes, WIDTH + 5, slice(-5, None), generator), criteria={})
    return {
        "shared users": Dataset(target, (source,)),
        "shared items": Dataset(target.by("items"), (source.by("items"),), "items"),
        "no ratings": Dataset(target.with_values(None), (source.with_values(None),)),
        "one domain": Dataset(target).compacted(),
    }


def with_item_attributes(data: Dataset) -> Dataset:
    """The target's items get a `category`, which is blank for every fourth."""
    codes = np.arange(data.target.item_count, dtype=np.int32) % 4 - 1
    attributes = Attributes(np.ones(len(codes), bool), {"category": codes}, {"category": ["a", "b", "c"]})
    return data.with_target(replace(data.target, item_attributes=attributes))


def first_rows(ratings: Ratings, count: int, start: int = 0) -> Ratings:
    """The ratings of `count` users from `start` on, as if there were no others."""
    kept = np.zeros(ratings.user_count, bool)
    kept[start : start + count] = True
    return ratings.take(kept[ratings.users]).without_unused(kept, np.ones(ratings.item_count, bool))
