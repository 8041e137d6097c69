"""Held-out accuracy on the public data, with default settings: `python benchmarks/accuracy.py [SECTION...]`."""

import argparse
import functools
import sys
import time
from dataclasses import replace
from pathlib import Path

import accuracy_peers as peers
import numpy as np
import public_cold_items as cold_items
import public_data as public
from accuracy_attributes import newcomers, next_with_tags
from accuracy_live import fresh_events
from accuracy_weights import criteria_weights

from tastebridge import core
from tastebridge.core.data.formats import print_rows

CONTEXT = core.Context()
KNOWN_RATINGS = (0, 1, 2, 5, 10, 20)
DRAWS = 20
SEEDS = 5
SASREC_TIME = 10
"""As a multiple of `auto`'s training time."""
SAMPLED_LIST_LENGTH = 500
"""An item further down a peer's list has no real chance of the top 10 among 999 others."""


def fitted(fold, method, **settings):
    return core.Predictor.fit(core.Project().method({"method": method, **settings}), fold.training, CONTEXT)


def measured(predictor, fold, metric, **settings):
    evaluator = core.Project().catalog.find("evaluator", "holdout")(metrics=metric.partition("@")[0], **settings)
    return evaluator.measure(predictor, fold, CONTEXT).overall()[metric]


def ndcg(predictor, fold, **settings):
    """None for a peer that is not installed."""
    return predictor and measured(predictor, fold, "ndcg@10", **settings)


def relevances(fold):
    """By label, the evaluator's settings: every test item is relevant, or only those rated 4 of 5 and up."""
    target = fold.data.target
    return {"all": {}} | ({} if target.values is None else {"liked": {"liked": 0.8 * target.scale[1]}})


def coverage(predictor, fold):
    """The share of test ratings inside their 80% interval."""
    pairs = (*peers.test_pairs(fold), CONTEXT)
    return float(np.mean(np.abs(predictor.ratings(*pairs) - fold.test.values) <= 1.2816 * predictor.spread(*pairs)))


def headline(validation):
    """The README's table. Each figure is the mean over the seeds of training, on one split."""
    trending, bias = {"method": "trending"}, {"method": "bias"}
    emcdr, emcdr_bpr = {"method": "emcdr", "mapper": "mlp"}, {"method": "emcdr", "latent_model": "bpr", "mapper": "mlp"}
    tasks = [(name, public.later_fold, "ndcg@10", {}, trending, None) for name in public.LATER]
    tasks += [
        ("game", public.amazon_fold, "ndcg@10", {"negatives": 999}, {"method": "popular"}, emcdr_bpr),
        ("Douban book to music", public.cold_fold, "rmse", {}, bias, emcdr),
        ("MovieLens small to MovieTweetings", public.cold_fold, "rmse", {}, bias, emcdr),
        ("yahoo-movies", public.criteria_fold, "rmse", {}, {"method": "user-cf"}, {"method": "multi-criteria"}),
    ]

    def over_seeds(method, fold, metric, protocol):
        contexts = [replace(CONTEXT, seed=seed) for seed in range(SEEDS)]
        models = (core.Predictor.fit(core.Project().method(method), fold.training, context) for context in contexts)
        figures = [measured(model, fold, metric, **protocol) for model in models]
        return f"{np.mean(figures):.4f} ± {np.std(figures, ddof=1):.4f}"

    for name, fold_of, metric, protocol, baseline, paper in tasks:
        fold, methods = fold_of(name, validation), {"baseline": baseline, "paper": paper, "auto": {"method": "auto"}}
        figures = {label: method and over_seeds(method, fold, metric, protocol) for label, method in methods.items()}
        yield {"data": name, "metric": metric} | figures


def cold_ratings(validation):
    for pair in public.RATED_PAIRS:
        fold = public.cold_fold(pair, validation)
        models = {"bias": fitted(fold, "bias")}
        models |= {f"emcdr {mapper}": fitted(fold, "emcdr", mapper=mapper) for mapper in ("linear", "mlp")}
        models |= {name: fitted(fold, name) for name in ("joint", "auto")}
        cmfrec = peers.cmfrec_rmse(pair, fold, public.cold_fold(pair, validation=True))
        row = {"pair": pair, "rows": len(fold.test), "cmfrec": cmfrec}
        row |= {name: measured(model, fold, "rmse") for name, model in models.items()}
        yield row | {f"{name} 80%": coverage(models[name], fold) for name in ("joint", "auto")}


def markets(validation):
    """Cold items. The sets are small, so validation takes the mean of several folds."""
    for source, target in cold_items.MARKETS:
        rows, pair = [], f"{source} to {target}"
        validation_fold = cold_items.market_fold(source, target, cold_items.VALIDATION_SALTS[0])
        for salt in cold_items.VALIDATION_SALTS if validation else [0]:
            fold = cold_items.market_fold(source, target, salt)
            models = {name: fitted(fold, name) for name in ("bias", "joint", "auto")}
            row = {"cmfrec": peers.cmfrec_rmse(f"Market {pair}", fold, validation_fold)}
            row |= {name: measured(model, fold, "rmse") for name, model in models.items()}
            rows.append(row | {"auto 80%": coverage(models["auto"], fold)})
        means = {label: first and float(np.mean([row[label] for row in rows])) for label, first in rows[0].items()}
        yield {"pair": pair} | means


def genres(validation):
    """The cold RMSE of films, without and with their genres and years."""
    for pair in cold_items.FILM_PAIRS:
        folds = {
            "without": public.cold_fold(pair, validation),
            "with": cold_items.film_fold(pair, validation),
            "shuffled": cold_items.film_fold(pair, validation, shuffled=True),
        }
        for method in ("joint", "auto"):
            models = {label: fitted(fold, method) for label, fold in folds.items()}
            row = {label: measured(models[label], fold, "rmse") for label, fold in folds.items()}
            yield {"pair": pair, "method": method} | row | {"with, 80%": coverage(models["with"], folds["with"])}


def cold_lists(validation):
    tasks = [(name, public.amazon_fold, {"negatives": 999}) for name in public.AMAZON]
    tasks += [(pair, public.cold_fold, {}) for pair in public.RATED_PAIRS if "Douban" in pair]
    for name, fold_of, protocol in tasks:
        fold, figure_of = fold_of(name, validation), functools.partial(ndcg, **protocol)
        als = peers.tuned_als(f"Cold {name}", fold, fold_of(name, validation=True), figure_of, peers.COLD_ALS_GRID)
        models = {"popular": fitted(fold, "popular"), "implicit ALS": als}
        for mapper in ("linear", "mlp"):
            models[f"emcdr bpr {mapper}"] = fitted(fold, "emcdr", latent_model="bpr", mapper=mapper)
        models |= {method: fitted(fold, method) for method in ("graph", "auto")}
        for relevant, settings in relevances(fold).items():
            figures = {
                label: model and 100 * ndcg(model, fold, **protocol, **settings) for label, model in models.items()
            }
            yield {"target": name, "relevant": relevant} | figures


def criteria_ratings(validation):
    aggregators = {"equal": "equal", "ga filter": "ga", "ga wrapper": {"name": "ga", "mode": "wrapper"}}
    for name in ("yahoo-movies", "BeerAdvocate"):
        fold = public.criteria_fold(name, validation)
        models = {method: fitted(fold, method) for method in ("bias", "user-cf")}
        models |= {label: fitted(fold, "multi-criteria", aggregator=given) for label, given in aggregators.items()}
        models |= {"ga, mf": fitted(fold, "multi-criteria", predictor="mf"), "auto": fitted(fold, "auto")}
        row = {
            "data": name,
            "Surprise SVD": peers.surprise_rmse(name, fold, public.criteria_fold(name, validation=True)),
        }
        yield (
            row
            | {label: measured(model, fold, "rmse") for label, model in models.items()}
            | {"auto 80%": coverage(models["auto"], fold)}
        )


def criteria_lists(validation):
    for name in public.CRITERIA_SPLITS:
        fold = public.published_criteria_fold(name, validation)
        models = {"popular": fitted(fold, "popular"), "dense EASE": peers.dense_ease(fold)}
        models |= {method: fitted(fold, method) for method in ("graph", "auto")}
        for liked in (3, 4):
            figures = {label: ndcg(model, fold, liked=liked) for label, model in models.items()}
            yield {"data": name, "relevant from": liked} | figures


def list_models(name, fold, validation_fold, **protocol):
    """`auto` and its rivals by label, and the seconds that `auto` took to train."""
    models = {method: fitted(fold, method) for method in ("popular", "trending")}
    models["implicit ALS"] = peers.tuned_als(name, fold, validation_fold, functools.partial(ndcg, **protocol))
    fitted(validation_fold, "auto")  # Compiles the kernels, which is no part of the training time.
    started = time.perf_counter()
    auto = fitted(fold, "auto")
    seconds = time.perf_counter() - started
    length = SAMPLED_LIST_LENGTH if "negatives" in protocol else 10
    models["SASRec"] = peers.sasrec(fold, SASREC_TIME * seconds, length) if fold.timing else None
    return models | {"auto": auto}, seconds


def later(validation):
    """What happens after the first nine tenths of all events. `best trend` is chosen on the test, which flatters it."""
    for name in public.LATER:
        fold = public.later_fold(name, validation)
        models, seconds = list_models(f"Later {name}", fold, public.later_fold(name, validation=True))
        trends = [fitted(fold, "trending", half_life=days) for days in (7, 30, 90)]
        for relevant, settings in relevances(fold).items():
            row = {"target": name, "relevant": relevant}
            row["best trend"] = max(ndcg(trend, fold, **settings) for trend in trends)
            row |= {label: ndcg(model, fold, **settings) for label, model in models.items()}
            yield row | {"auto seconds": round(seconds, 1)}


def next_event(validation):
    """These sets have an order and no dates, or neither, so `trending` is `popular`."""
    for name, protocol in public.NEXT.items():
        fold = public.next_fold(name, validation)
        models, seconds = list_models(f"Next {name}", fold, public.next_fold(name, validation=True), **protocol)
        figures = {label: ndcg(model, fold, **protocol) for label, model in models.items()}
        yield {"target": name} | figures | {"auto seconds": round(seconds, 1)}


def play_counts(validation):
    for label, implicit in (("counts", False), ("implicit: true", True)):
        fold = public.plays_fold(implicit, validation)
        models = {"popular": fitted(fold, "popular")}
        validation_fold = public.plays_fold(implicit, validation=True)
        models["implicit ALS"] = peers.tuned_als(f"Last.fm, {label}", fold, validation_fold, ndcg)
        models |= {method: fitted(fold, method) for method in ("graph", "auto")}
        yield {"Last.fm read with": label} | {name: ndcg(model, fold) for name, model in models.items()}


def search(validation):
    """The GA's training error beside the exact minimum, without shrinkage."""
    target = public.criteria_fold("yahoo-movies", validation).training.target
    criteria, row = np.column_stack(list(target.criteria.values())), {"data": "yahoo-movies"}
    for name in ("ga", "exact"):
        aggregator = core.Project().catalog.find("aggregator", name)(shrinkage=0)
        aggregator.fit(target, criteria, CONTEXT)
        squares = np.square((criteria * aggregator.weights[target.users]).sum(axis=1) - target.values)
        row[f"{name}, mean user RMSE"] = np.sqrt(np.bincount(target.users, squares) / target.counts("users")).mean()
    yield row


def history(validation):
    """Cold users are folded in with their books and a few of their albums, and tested on the rest of their albums."""
    fold = public.cold_fold("Douban book to music", validation)
    test = fold.test.take(fold.test.counts("users")[fold.test.users] > max(KNOWN_RATINGS))
    test = replace(test, items=fold.model_rows("items")[test.items], item_count=fold.training.target.item_count)
    draws = np.empty((DRAWS, len(test)), int)
    for seed, places in enumerate(draws):
        order = np.lexsort((np.random.default_rng(seed).random(len(test)), test.users))
        places[order] = np.arange(len(test)) - test.starts[test.users]

    def squared_error(model, places, known):
        folded = model.with_history(core.Dataset(test.take(places < known), fold.data.sources), "users", CONTEXT)
        asked = test.take(places >= max(KNOWN_RATINGS))
        return np.mean(np.square(folded.ratings(asked.users, asked.items, CONTEXT) - asked.values))

    for method in ("bias", "emcdr", "auto"):
        model = fitted(fold, method)
        errors = {known: np.mean([squared_error(model, places, known) for places in draws]) for known in KNOWN_RATINGS}
        yield {"method": method} | {str(known): float(np.sqrt(error)) for known, error in errors.items()}


def plot_history(rows, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        axes.plot(KNOWN_RATINGS, [row[str(known)] for known in KNOWN_RATINGS], marker="o", label=row["method"])
    axes.set(xlabel="Known target ratings", ylabel="RMSE", xticks=KNOWN_RATINGS, title="Fold-in, Douban book to music")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        headline,
        later,
        next_event,
        fresh_events,
        newcomers,
        next_with_tags,
        play_counts,
        cold_ratings,
        markets,
        genres,
        cold_lists,
        criteria_ratings,
        criteria_lists,
        criteria_weights,
        search,
        history,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    parser.add_argument("--plot", type=Path, help="Where to save the picture of `history`")
    parser.add_argument("--validation", action="store_true", help="Test on a part of the training data instead")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no section is called {unknown.pop()}")
    for name in arguments.sections or SECTIONS:
        rows = list(SECTIONS[name](arguments.validation))
        print(f"\n{name}")
        print_rows(core.Table.of(rows), "table")
        sys.stdout.flush()
        if name == "history" and arguments.plot:
            plot_history(rows, arguments.plot)


if __name__ == "__main__":
    main()
