"""The jobs that peers do too: their data, their measure of quality, and each implementation's settings."""

import functools
from dataclasses import replace

import duckdb
import numpy as np
import public_data

from timing.bench import note
from timing.comparison import OURS, Comparison, Implementation
from timing.generated import CRITERIA, PAPER, TINY, Shape, columns_of, file_of, rows_of, write_csv
from timing.search import Search

_TESTED, _CHECKED_USERS, _GA_PEER_USERS = 200_000, 500, 100


def _split(bench, name, columns, share):
    """Write a random split. Ids are numbered from 0, and each keeps a row in training."""
    held = np.random.default_rng(0).random(len(columns["user"])) < share
    for side in ("user", "item"):
        _, firsts, columns[side] = np.unique(columns[side], return_index=True, return_inverse=True)
        held[firsts] = False
    folder, train, test = bench.scratch / name, rows_of(columns, ~held), rows_of(columns, held)
    folder.mkdir(exist_ok=True)
    write_csv(folder / "train.csv", [train])
    write_csv(folder / "test.csv", [{side: test[side] for side in ("user", "item")}])
    return folder, train, test


def _comparison(bench, job, data, columns, share, measure, timings=3):
    """A job on a random split, whose training rows are split in the same way for validation."""

    def on_split(name, columns):
        folder, train, test = _split(bench, name, columns, share)
        return Comparison(job, folder, *measure(train, test), data=data, timings=timings), train

    comparison, train = on_split(f"{job} {data}", columns)
    return replace(comparison, validation=functools.cache(lambda: on_split(f"{job} {data} validation", train)[0]))


def _public(bench, name, paths, names, stand_in):
    """The data's name and its columns."""
    if bench.quick or not paths[0].exists():
        if not bench.quick:
            note(f"{paths[0]} is missing, so generated ratings take its place")
        return f"a generated stand-in for {name}", columns_of(TINY if bench.quick else stand_in)
    user, item, rating = (f'"{name}"' for name in names)
    query = f"SELECT {user}, {item}, max({rating}) FROM read_csv(?) GROUP BY ALL ORDER BY ALL"
    table = duckdb.execute(query, [[*map(str, paths)]]).fetchnumpy()
    return name, dict(zip(("user", "item", "rating"), table.values(), strict=True))


def _movielens(bench):
    names = "user_id:token", "item_id:token", "rating:float"
    return _public(bench, "MovieLens 1M", [public_data.ML_1M], names, Shape(6040, 3700, 1_000_000))


def _rmse(predicted, actual):
    return float(np.sqrt(np.square(predicted - actual).mean()))


def _by_rmse(train, test):
    return "RMSE", lambda ratings: _rmse(np.clip(ratings, 1, 5), test["rating"])


def _by_ndcg(train, test):
    relevant = np.zeros((train["user"].max() + 1, train["item"].max() + 1), bool)
    relevant[test["user"], test["item"]] = True
    counts, discounts = relevant.sum(axis=1), 1 / np.log2(np.arange(2, 12))

    def ndcg(lists):
        gains = np.take_along_axis(relevant, lists, 1) @ discounts
        return float(np.mean(gains[counts > 0] / np.cumsum(discounts)[np.minimum(counts[counts > 0], 10) - 1]))

    return "NDCG@10", ndcg


def _paper_target(bench, job):
    shape = TINY if bench.quick else replace(PAPER[0], ratings=PAPER[0].ratings + _TESTED)
    return _comparison(bench, job, "generated ratings", columns_of(shape), min(_TESTED / shape.ratings, 0.1), _by_rmse)


def mf(bench):
    """Everyone has 64 factors. Cornac has a grid for each data set, since their best penalties lie far apart."""
    races = [
        (_paper_target(bench, "mf"), (0.01, 0.02), (10, 15, 20)),
        (_comparison(bench, "mf", *_movielens(bench), 0.1, _by_rmse), (0.02, 0.05, 0.08), (10, 20, 30, 50)),
    ]
    for comparison, penalties, epochs in races:
        of_cornac = Search({"learning_rate": (0.01, 0.02), "lambda_reg": penalties}, {"max_iter": epochs})
        implementations = [
            Implementation(OURS),
            Implementation("Cornac", search=of_cornac),
            Implementation("cmfrec", {"scale_lam": True}, Search({"lambda_": (0.04, 0.06, 0.1)}, {"niter": (5, 10)})),
            Implementation("LensKit", search=Search({"regularization": (0.04, 0.06, 0.1)}, {"epochs": (4, 8)})),
        ]
        yield from ({"Data": comparison.data} | row for row in comparison.rows(bench, implementations))


def joint(bench):
    comparison = _paper_target(bench, "joint")
    source = file_of(replace(TINY, seed=1, first_user=TINY.users) if bench.quick else PAPER[1], bench)
    for folder in (comparison.folder, comparison.validation().folder):
        (folder / "source.csv").symlink_to(source)
    # The record also has 64 factors, which were slower and worse: the generated ratings have 16.
    search = Search({"lambda_": (0.02, 0.04, 0.06)}, {"k": (16,), "niter": (5, 10)})
    return comparison.rows(bench, [Implementation(OURS), Implementation("cmfrec", {"scale_lam": True}, search)])


def bpr(bench):
    """Everyone has 64 factors."""
    of_cornac = Search(
        {"learning_rate": (0.01, 0.02, 0.05), "lambda_reg": (0.003, 0.01, 0.03)}, {"max_iter": (25, 50, 100)}
    )
    of_implicit = Search(
        {"learning_rate": (0.005, 0.01, 0.05), "regularization": (0.0003, 0.001, 0.005, 0.02)}, {"iterations": (25, 50)}
    )
    implementations = [
        Implementation(OURS),
        Implementation("Cornac", search=of_cornac),
        Implementation("implicit", search=of_implicit),
    ]
    return _comparison(bench, "bpr", *_movielens(bench), 0.2, _by_ndcg).rows(bench, implementations)


def top_n(bench):
    """Random normal factors, which leave no item that can be skipped; then lengths with a tail, as training gives."""
    (users, items), generator = (300, 1000) if bench.quick else (20_000, 50_000), np.random.default_rng(0)
    rated = {"user": np.arange(20 * users) // 20, "item": generator.permutation(20 * users) % items}
    folder, train, _ = _split(bench, "top-n", rated | {"rating": np.ones(20 * users, int)}, 0)
    for width, spread in ((64, 0), (20, 0), (100, 0), (64, 0.5)):
        factors = [generator.standard_normal((count, width), np.float32) for count in (users, items)]
        factors[1] *= generator.lognormal(0, spread, (items, 1))
        np.savez(folder / "factors.npz", users=factors[0], items=factors[1])
        scores = factors[0][:_CHECKED_USERS].astype(float) @ factors[1].T
        checked = rows_of(train, train["user"] < _CHECKED_USERS)
        scores[checked["user"], checked["item"]] = -np.inf
        best = scores >= np.partition(scores, -10, axis=1)[:, -10, None]
        comparison = Comparison(
            "top_n",
            folder,
            "Share right",
            lambda lists, best=best: np.take_along_axis(best, lists[: len(best)], 1).mean(),
        )
        for row in comparison.rows(bench, [Implementation(OURS), Implementation("implicit")]):
            del row["Whole process"], row["Whole ratio"]
            yield {"Factors": f"{width}, {'long-tailed' if spread else 'normal'}"} | row


def user_cf(bench):
    """Everyone has 30 neighbours, and nothing to tune. The peers take so long that each is timed once."""
    parts = [part["path"] for part in public_data.criteria_parts("BeerAdvocate")]
    stand_in = Shape(10_000, 10_000, 600_000)
    data = _public(bench, "BeerAdvocate", parts, ("user", "item", "overall"), stand_in)
    return _comparison(bench, "user_cf", *data, 0.2, _by_rmse, timings=1).rows(
        bench, [Implementation(OURS), Implementation("LensKit"), Implementation("Surprise")]
    )


def ga(bench):
    """Times are per user. Quality is that of the first users, from their held-out rows' criteria."""
    shape = replace(TINY if bench.quick else Shape(10_000, 20_000, 1_600_000, even=True), criteria=True)
    folder, _, test = _split(bench, "ga", columns_of(shape), 0.75)
    test = rows_of(test, test["user"] < _GA_PEER_USERS)
    criteria = np.column_stack([test[name] for name in CRITERIA])

    def error(weights):
        return _rmse((weights[test["user"]] * criteria).sum(axis=1), test["rating"])

    implementations = [Implementation(OURS, {"users": shape.users}), Implementation("PyGAD", {"users": _GA_PEER_USERS})]
    for row in Comparison("ga", folder, "RMSE", error, timings=1).rows(bench, implementations):
        del row["Whole process"], row["Whole ratio"]
        yield row
