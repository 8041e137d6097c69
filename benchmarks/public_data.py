"""The public datasets and the fixed splits that the accuracy figures use. TASTEBRIDGE_DATA names their folder."""

import csv
import os
import zlib
from pathlib import Path

import numpy as np

from tastebridge.core import Fold, RatingsFile, Split
from tastebridge.core.data.loading import DatasetSpec, load_dataset
from tastebridge.plugins.evaluators.cold_start import cold_split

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


def cold_fold(pair, validation=False):
    """A fifth of the shared entities, by a hash of their ids. `validation` hides another fifth of the rest instead."""
    spec = DatasetSpec.model_validate(RATED_PAIRS[pair])
    data, labels = load_dataset(spec)
    keys = getattr(labels, data.shared).names
    if spec.target.path == ML_SMALL:
        with ML_LINKS.open() as links:
            imdb = {row["movieId"]: row["imdbId"] for row in csv.DictReader(links)}
        keys = [imdb.get(key) for key in keys]

    def split(salt):
        return cold_split(data, np.array([is_held_out(key, salt) for key in keys]) & data.in_source & data.in_target)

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
