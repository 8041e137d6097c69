"""Folds of cold items: across markets, and of films with their genres and years."""

import numpy as np
import public_data as public

from tastebridge.core import Fold, Split
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec

MARKETS = (("de", "fr"), ("fr", "de"), ("mx", "de"), ("de", "mx"))
"""Source and target, from Bonab et al., CIKM 2021: few ratings an item, and most of them the top mark."""
VALIDATION_SALTS = range(1, 7)
FILM_PAIRS = [pair for pair in public.RATED_PAIRS if "MovieTweetings" in pair]


def market_fold(source, target, validation=0):
    """`cold_fold`'s protocol. Each `validation` from 1 up hides another fifth of the rest."""
    import pandas as pd

    frame = pd.read_csv(public.FOLDER / "markets/ratings.csv.gz")
    source, target = ({"data": frame[frame["domain"] == name][["user", "item", "rating"]]} for name in (source, target))
    data, labels = load_dataset(DatasetSpec.model_validate({"source": source, "target": target, "shared": "items"}))

    def split(salt):
        held = np.array([public.is_held_out(key, salt) for key in labels.items.names])
        return Split.cold(data, held & data.in_source & data.in_target)

    if validation:
        data = data.with_target(data.target.take(split(0).train))
    return Fold(data, split(int(validation)))


def film_fold(pair, validation=False, shuffled=False):
    """`cold_fold` with the genres and years that the target lists; if `shuffled`, each film has another's."""
    import pandas as pd

    spec = public.RATED_PAIRS[pair]
    if spec["target"] == public.ML_SMALL:
        films = pd.read_csv(public.ML_SMALL.with_name("movies.csv"), dtype=str)
    else:
        films = pd.read_csv(public.TWEETS.with_name("movies.dat"), sep="::", header=None, dtype=str, engine="python")
    ids, titles, genres = (films[column] for column in films)
    if shuffled:
        ids = np.random.default_rng(0).permutation(ids)
    table = pd.DataFrame({"item": ids, "genres": genres, "year": titles.str.extract(r"\((\d{4})\)\s*$")[0]})
    target = {"path": spec["target"], "item_attributes": {"data": table}}
    return public.cold_fold(pair, validation, spec | {"target": target})
