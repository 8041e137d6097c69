"""The public datasets and the fixed splits that the accuracy figures use. TASTEBRIDGE_DATA names their folder."""

import csv
import os
import zlib
from pathlib import Path

import numpy as np

from tastebridge.core import Context, Fold, RatingsFile, Split
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.plugins.evaluators.later import Later
from tastebridge.plugins.evaluators.next_event import Next, cuts_before_last

FOLDER = Path(os.environ.get("TASTEBRIDGE_DATA", "data"))
BOOKS, MUSIC = FOLDER / "douban/book.dat", FOLDER / "douban/music.dat"
ML_SMALL, ML_LINKS = FOLDER / "ml-latest-small/ratings.csv", FOLDER / "ml-latest-small/links.csv"
TWEETS = FOLDER / "movietweetings/ratings.dat"
ML_1M, ML_100K = FOLDER / "ml-1m/ml-1m.inter", FOLDER / "ml-100k/ml-100k.inter"

RATED_PAIRS = {
    "Douban book to music": {"source": BOOKS, "target": MUSIC},
    "Douban music to book": {"source": MUSIC, "target": BOOKS},
    "MovieLens small to MovieTweetings": {
        "source": {"path": ML_SMALL, "links": ML_LINKS},
        "target": TWEETS,
        "shared": "items",
    },
    "MovieTweetings to MovieLens small": {
        "source": {"path": TWEETS, "links": ML_LINKS},
        "target": ML_SMALL,
        "shared": "items",
    },
    "MovieLens 1M to 100K": {"source": ML_1M, "target": ML_100K, "shared": "items"},
}
# Target: source, and how many of the first user ids mean the same person in both.
AMAZON = {"game": ("video", 2179), "video": ("game", 2179), "cloth": ("sport", 9828), "sport": ("cloth", 9828)}


def is_held_out(key, salt):
    return zlib.crc32(f"{salt}:{key}".encode()) % 5 == 0


def cold_fold(pair, validation=False, spec=None):
    """A fifth of the shared entities, by a hash of their ids. `validation` hides another fifth of the rest instead.

    `spec` replaces the pair's own description of its files.
    """
    spec = DatasetSpec.model_validate(spec or RATED_PAIRS[pair])
    data, labels = load_dataset(spec)
    keys = getattr(labels, data.shared).names
    if spec.target.path == ML_SMALL:
        with ML_LINKS.open() as links:
            imdb = {row["movieId"]: row["imdbId"] for row in csv.DictReader(links)}
        keys = [imdb.get(key) for key in keys]

    def split(salt):
        return Split.cold(data, np.array([is_held_out(key, salt) for key in keys]) & data.in_source & data.in_target)

    if validation:
        data = data.with_target(data.target.take(split(0).train))
    return Fold(data, split(int(validation)))


def amazon_fold(target, validation=False):
    """The CDRIB paper's split. `validation` tests on its valid.txt instead."""
    source, shared = AMAZON[target]
    same = [str(user) for user in range(shared)]
    links = {"data": {"source": same, "target": same}}
    folder = FOLDER / "amazon"
    spec = {"target": folder / target / "train.txt", "source": {"path": folder / source / "train.txt", "links": links}}
    files = [RatingsFile(path=folder / target / name) for name in ("test.txt", "valid.txt")]
    data, _ = load_dataset(DatasetSpec.model_validate(spec), files)
    return Fold(data, Split(data.target.parts == 0, data.target.parts == 1 + validation))


YAHOO = {
    "path": FOLDER / "yahoo-movies/data_movies.txt",
    "columns": {"user": 1, "rating": 6, "item": 7},
    "criteria": {"story": 2, "acting": 3, "direction": 4, "visuals": 5},
}
CRITERIA_SPLITS = {"Yahoo": ("yahoo", 4), "TripAdvisor": ("tripadvisor", 7), "BeerAdvocate": ("beeradvocate", 4)}


def criteria_parts(name):
    stem, count = CRITERIA_SPLITS[name]
    criteria = [f"c{number + 1}" for number in range(count)]
    return [
        {"path": FOLDER / f"criteria-splits/{stem}-{part}.csv.gz", "criteria": criteria} for part in ("train", "test")
    ]


def criteria_fold(name, validation=False):
    """A fifth of the ratings of `yahoo-movies` or `BeerAdvocate`, by a hash of their ids."""
    target = YAHOO
    if name != "yahoo-movies":
        import pandas as pd

        train, test = criteria_parts(name)
        # Of a repeated pair the later row counts, so the training part wins.
        frame = pd.concat([pd.read_csv(part["path"]) for part in (test, train)])
        target = {"data": frame, "criteria": train["criteria"]}
    data, labels = load_dataset(DatasetSpec.model_validate({"target": target}))
    users, items = labels.users.names, labels.items.names
    keys = [f"{users[user]}:{items[item]}" for user, item in zip(data.target.users, data.target.items, strict=True)]
    test = np.array([is_held_out(key, 0) for key in keys])
    return _validation_fold(data, ~test) if validation else Fold(data, Split(~test, test))


def published_criteria_fold(name, validation=False):
    """The CA-GF paper's training and test parts."""
    train, test = criteria_parts(name)
    data, _ = load_dataset(DatasetSpec.model_validate({"target": train}), [RatingsFile.model_validate(test)])
    training = data.target.parts == 0
    return _validation_fold(data, training) if validation else Fold(data, Split(training, ~training))


def _validation_fold(data, training):
    data = data.with_target(data.target.take(training))
    test = np.random.default_rng(1).random(len(data.target)) < 0.2
    return Fold(data, Split(~test, test))


LATER = ("MovieTweetings", "Food", "Kitchen")
# By name, how the test item is ranked: the settings for `measured`.
NEXT = {"Beauty": {}, "Food": {"negatives": 999}, "Kitchen": {"negatives": 999}, "Taobao": {}}
TAOBAO = {"target": FOLDER / "taobao/train.csv.gz", "goal": "buy"}


def _timed(name, time):
    """The dataset, with the column `time` as its times. Food and kitchen are each other's source."""
    import pandas as pd

    def part(frame):
        return {"data": frame[["user", "item", time]].rename(columns={time: "time"})}

    if name == "MovieTweetings":
        spec = {"target": TWEETS}
    elif name == "Beauty":
        spec = {"target": part(pd.read_csv(FOLDER / "beauty/events.csv.gz"))}
    else:
        frame = pd.read_csv(FOLDER / "food-kitchen/events.csv.gz")
        in_target = frame["domain"] == name.lower()
        spec = {"target": part(frame[in_target]), "source": part(frame[~in_target])}
    return load_dataset(DatasetSpec.model_validate(spec))[0]


def later_fold(name, validation=False):
    """The last tenth of all events, of known users and items. `validation` does the same within the training part."""

    def fold_of(data):
        return Fold(data, next(Later(users="known", items="known").splits(data, Context())))

    fold = fold_of(_timed(name, "time"))
    return fold_of(fold.training) if validation else fold


def next_fold(name, validation=False):
    """Fit without each user's last two events, ask with all but the last, and test on the last.

    `validation` does the same with the last event deleted. Taobao has no times, and a split of its own.
    """
    if name == "Taobao":
        return _taobao_fold(validation)
    return last_event_fold(_timed(name, "position"), validation)


def last_event_fold(data, validation):
    if validation:
        data = Fold(data, Split.at(data, cuts_before_last(data, 1)[0])).training
    return Fold(data, next(Next(fold_in=True).splits(data, Context())))


def _taobao_fold(validation):
    """One purchase a user. For `validation` it is drawn from the training purchases of users who have several."""
    files = [] if validation else [RatingsFile(path=FOLDER / "taobao/test.csv.gz")]
    data, _ = load_dataset(DatasetSpec.model_validate(TAOBAO), files)
    if not validation:
        return Fold(data, Split(data.target.parts == 0, data.target.parts == 1))
    counts, test = data.target.counts("users"), np.zeros(len(data.target), bool)
    test[data.target.starts[:-1][counts > 1] + np.random.default_rng(1).integers(counts[counts > 1])] = True
    return Fold(data, Split(~test, test))


def plays_fold(implicit=False, validation=False):
    """A random fifth of Last.fm's pairs. With `implicit` the same pairs, without their play counts."""
    target = {"path": FOLDER / "lastfm/user_artists.dat", "columns": {"user": 1, "item": 2, "count": 3}}
    data, _ = load_dataset(DatasetSpec.model_validate({"target": target}))
    if implicit:
        data = data.with_target(data.target.with_values(None))
    test = np.random.default_rng(0).random(len(data.target)) < 0.2
    return _validation_fold(data, ~test) if validation else Fold(data, Split(~test, test))
