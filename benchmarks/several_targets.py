"""`auto` for all of a dataset's domains at once, against a fit for each: `python benchmarks/several_targets.py`.

Cost is CPU time on one thread. Accuracy is on validation rows: those of the other benchmarks' tests are dropped first.
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd
import public_data as public

from tastebridge import core
from tastebridge.core.data.formats import print_rows
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.stages.pipeline import RowQuery, make_lists

LENGTH = 10


def movielens():
    """Split by each film's first genre."""
    ratings = pd.read_csv(public.ML_1M, sep="\t", header=0, names=["user", "item", "rating", "time"])
    films = pd.read_csv(public.ML_1M.with_suffix(".item"), sep="\t", index_col=0)
    genres = films.iloc[:, -1].str.split().str[0]
    return ratings.assign(domain=ratings["item"].map(genres[genres.isin(["Comedy", "Drama"])]).fillna("Other"))


def table(path, *left_out):
    return pd.read_csv(public.FOLDER / path).drop(columns=list(left_out))


FOOD = "food-kitchen/events.csv.gz"
DATASETS = {
    "MovieLens by genre": lambda: {"data": movielens().drop(columns="time")},
    "MovieLens by genre, dated": lambda: {"data": movielens()},
    "Markets": lambda: {"data": table("markets/ratings.csv.gz", "date"), "shared": "items"},
    "Markets, dated": lambda: {"data": table("markets/ratings.csv.gz"), "shared": "items"},
    "Douban": lambda: {"data": {"book": public.BOOKS, "music": public.MUSIC}},
    "Food and kitchen, dated": lambda: {"data": table(FOOD, "position")},
    "Food and kitchen, in order": lambda: {"data": table(FOOD, "time").rename(columns={"position": "time"})},
}


def divided(data, labels):
    """Each domain's training and validation rows: by time, or else cold tenths and a random tenth of the rest."""
    if data.target.times is not None:
        earlier = _by_time(data.domains, data.timelines[0].is_clock)[0]
        return _by_time(earlier, data.timelines[0].is_clock)
    generator = np.random.default_rng(1)
    tested = np.array([public.is_held_out(key, 0) for key in labels.of(data.shared).names])
    tenths, training, validation = generator.integers(10, size=len(tested)), [], []
    for place, domain in enumerate(data.domains):
        owners = domain.rows_of(data.shared)
        held = (tenths[owners] == place) | (generator.random(len(domain)) < 0.1)
        training.append(domain.take(~held & ~tested[owners]))
        validation.append(domain.take(held & ~tested[owners]))
    return training, validation


def _by_time(domains, is_clock):
    """The last tenth of all the events is held out, or without dates each user's last."""
    if is_clock:
        later = [
            domain.times > np.quantile(np.concatenate([each.times for each in domains]), 0.9) for domain in domains
        ]
    else:
        lasts = np.full(domains[0].user_count, -np.inf)
        for domain in domains:
            np.maximum.at(lasts, domain.users, domain.times)
        later = [domain.times == lasts[domain.users] for domain in domains]
    return [[domain.take(rows == side) for domain, rows in zip(domains, later, strict=True)] for side in (False, True)]


def accuracy(predictor, held, context):
    """NDCG@10 in percent of the rows that are no dislikes, and RMSE for the warm and the cold."""
    data = predictor.data
    held = held.take(data.known("users")[held.users] & data.known("items")[held.items])
    liked = held if held.values is None else held.take(held.values >= data.target.dislike_threshold)
    users = np.flatnonzero(liked.counts("users")).astype(np.int32)
    lists = make_lists(predictor, RowQuery(users, LENGTH, data.known("items")), context).items
    hits = np.isin(users[:, None] * np.int64(liked.item_count) + lists, liked.pair_keys()) & (lists >= 0)
    discounts = 1 / np.log2(np.arange(LENGTH) + 2)
    ideal = np.cumsum(discounts)[np.minimum(liked.counts("users")[users], LENGTH) - 1]
    figures = {"NDCG@10": 100 * np.mean(hits @ discounts / ideal)}
    if held.values is not None:
        squares = np.square(predictor.ratings(held.users, held.items, context) - held.values)
        warm = data.in_target[held.rows_of(data.shared)]
        figures |= {"warm RMSE": squares[warm].mean() ** 0.5, "cold RMSE": squares[~warm].mean() ** 0.5}
    return figures


def timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def compared(name, seeds):
    """Means over the targets and the seeds."""
    data, labels = load_dataset(DatasetSpec.model_validate(DATASETS[name]()))
    (first, *others), validation = divided(data, labels)
    datasets, auto = (
        core.Dataset(first, tuple(others), data.shared).each_target(len(validation)),
        core.Project().method("auto"),
    )
    costs, figures = {"apart": [], "together": []}, {"apart": [], "together": []}
    for context in (core.Context(seed, threads=1) for seed in range(seeds)):
        apart, seconds = zip(*(timed(core.Predictor.fit, auto, each, context) for each in datasets), strict=True)
        together, total = timed(core.Predictor.fit_targets, auto, datasets, context)
        for way, predictors, cost in (("apart", apart, np.mean(seconds)), ("together", together, total)):
            costs[way].append(cost)
            figures[way] += [accuracy(*pair, context) for pair in zip(predictors, validation, strict=True)]
    one, every = np.mean(costs["apart"]), np.mean(costs["together"])
    row = {"data": name, "targets": len(datasets), "one, s": one, "all, s": every, "ratio": every / one}
    for metric in ("NDCG@10", "warm RMSE", "cold RMSE"):
        row |= {
            f"{metric} {way}": np.mean([each[metric] for each in figures[way]]) if metric in figures[way][0] else None
            for way in figures
        }
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(DATASETS), metavar="DATA", help="; ".join(DATASETS))
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    core.fit("demo:music", "demo:books"), core.fit("demo:orders")  # Loading the kernels is not timed.
    print_rows(core.Table.of(compared(name, options.seeds) for name in options.datasets), "table", sys.stdout)


if __name__ == "__main__":
    main()
