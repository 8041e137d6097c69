"""The public datasets that have attributes, and their fixed splits."""

from dataclasses import replace

import numpy as np
from public_data import FOLDER, is_held_out, last_event_fold

from tastebridge.core import Fold, RatingsFile, Split
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec

# By name: the side that is new, the folder, and the file of events to train on.
NEWCOMERS = {
    "CiteULike articles": ("items", "citeulike", "train.csv.gz"),
    "Beauty products": ("items", "beauty", "events.csv.gz"),
    "Last.fm users": ("users", "lastfm", "train.csv.gz"),
}


def newcomer_fold(name, validation=False):
    """CiteULike and Last.fm have published splits; in Beauty a fifth of the items are new, by a hash of their ids.

    `validation` leaves the test out and hides a fifth of the rest.
    """
    side, folder, events = NEWCOMERS[name]
    target = {"path": FOLDER / folder / events, f"{side[:-1]}_attributes": FOLDER / folder / f"{side}.csv.gz"}
    files = [] if folder == "beauty" else [RatingsFile(path=FOLDER / folder / "test.csv.gz")]
    data, labels = load_dataset(DatasetSpec.model_validate({"target": target | {"implicit": True}}), files)

    def by_hash(salt):
        return np.array([is_held_out(key, salt) for key in labels.of(side).names]) & (data.target.counts(side) > 0)

    hidden = data.target.take(data.target.parts == 1).counts(side) > 0 if files else by_hash(0)
    if validation:
        data = data.with_target(data.target.take(~hidden[data.target.rows_of(side)]))
        hidden = by_hash(1)
    return Fold(data, Split.cold(data, hidden, side=side))


def next_fold_with_tags(validation=False):
    """Beauty as `next_fold` splits it."""
    folder = FOLDER / "beauty"
    target = {"path": folder / "events.csv.gz", "columns": {"time": "position"}}
    spec = DatasetSpec.model_validate({"target": target | {"item_attributes": folder / "items.csv.gz"}})
    data, _ = load_dataset(spec)
    return last_event_fold(data, validation)


def with_tables(fold, change):
    """The same fold, with `change` applied to each of the target's tables of attributes."""
    events = fold.data.target.events
    tables = {key: change(table) for key in ("user_attributes", "item_attributes") if (table := getattr(events, key))}
    return Fold(fold.data.with_target(replace(events, **tables).ratings), fold.split)


def shuffled(table):
    """Each row gets another's attributes."""
    return replace(table.take(np.random.default_rng(0).permutation(len(table.listed))), listed=table.listed)


def blank(table):
    """The same users or items exist, and nothing is known of them."""
    return replace(table, codes={})
