"""Held-out accuracy on the public data, with default settings: `python benchmarks/accuracy.py [SECTION...]`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import accuracy_peers as peers
import numpy as np
import public_data as public

from tastebridge import core
from tastebridge.core.data.formats import print_rows

CONTEXT = core.Context()
KNOWN_RATINGS = (0, 1, 2, 5, 10, 20)
DRAWS = 20


def fitted(fold, method, **settings):
    return core.Predictor.fit(core.Project().method({"method": method, **settings}), fold.training, CONTEXT)


def measured(predictor, fold, metric, **settings):
    evaluator = core.Project().catalog.find("evaluator", "holdout")(metrics=metric.partition("@")[0], **settings)
    return evaluator.measure(predictor, fold, CONTEXT).overall()[metric]


def coverage(predictor, fold):
    """The share of test ratings inside their 80% interval."""
    pairs = (*peers.test_pairs(fold), CONTEXT)
    return float(np.mean(np.abs(predictor.ratings(*pairs) - fold.test.values) <= 1.2816 * predictor.spread(*pairs)))


def cold_ratings():
    for pair in public.RATED_PAIRS:
        fold = public.cold_fold(pair)
        models = {"bias": fitted(fold, "bias")}
        models |= {f"emcdr {mapper}": fitted(fold, "emcdr", mapper=mapper) for mapper in ("linear", "mlp")}
        models |= {name: fitted(fold, name) for name in ("joint", "auto")}
        row = {"pair": pair, "rows": len(fold.test), "cmfrec": peers.cmfrec_rmse(fold)}
        row |= {name: measured(model, fold, "rmse") for name, model in models.items()}
        yield row | {f"{name} 80%": coverage(models[name], fold) for name in ("joint", "auto")}


def cold_lists():
    folds = [(name, public.amazon_fold(name), {"negatives": 999}) for name in public.AMAZON]
    folds += [(pair, public.cold_fold(pair), {}) for pair in public.RATED_PAIRS if "Douban" in pair]
    for name, fold, protocol in folds:
        models = {"popular": fitted(fold, "popular"), "implicit ALS": peers.joined_als(fold)}
        for mapper in ("linear", "mlp"):
            models[f"emcdr bpr {mapper}"] = fitted(fold, "emcdr", latent_model="bpr", mapper=mapper)
        models |= {method: fitted(fold, method) for method in ("graph", "auto")}
        yield {"target": name} | {
            label: model and 100 * measured(model, fold, "ndcg@10", **protocol) for label, model in models.items()
        }


def criteria_ratings():
    aggregators = {"equal": "equal", "ga filter": "ga", "ga wrapper": {"name": "ga", "mode": "wrapper"}}
    for name in ("yahoo-movies", "BeerAdvocate"):
        fold = public.criteria_fold(name)
        models = {method: fitted(fold, method) for method in ("bias", "user-cf")}
        models |= {label: fitted(fold, "multi-criteria", aggregator=given) for label, given in aggregators.items()}
        models |= {"ga, mf": fitted(fold, "multi-criteria", predictor="mf"), "auto": fitted(fold, "auto")}
        row = {"data": name, "Surprise SVD": peers.surprise_rmse(fold)}
        yield (
            row
            | {label: measured(model, fold, "rmse") for label, model in models.items()}
            | {"auto 80%": coverage(models["auto"], fold)}
        )


def criteria_lists():
    for name in public.CRITERIA_SPLITS:
        fold = public.published_criteria_fold(name)
        models = {"popular": fitted(fold, "popular"), "dense EASE": peers.dense_ease(fold)}
        models |= {method: fitted(fold, method) for method in ("graph", "auto")}
        yield {"data": name} | {label: measured(model, fold, "ndcg@10", liked=3) for label, model in models.items()}


def search():
    """The GA's training error beside the exact minimum, without shrinkage."""
    target = public.criteria_fold("yahoo-movies").training.target
    criteria, row = np.column_stack(list(target.criteria.values())), {"data": "yahoo-movies"}
    for name in ("ga", "exact"):
        aggregator = core.Project().catalog.find("aggregator", name)(shrinkage=0)
        aggregator.fit(target, criteria, CONTEXT)
        squares = np.square((criteria * aggregator.weights[target.users]).sum(axis=1) - target.values)
        row[f"{name}, mean user RMSE"] = np.sqrt(np.bincount(target.users, squares) / target.counts("users")).mean()
    yield row


def history():
    """Cold users are folded in with their books and a few of their albums, and tested on the rest of their albums."""
    fold = public.cold_fold("Douban book to music")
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
    for section in (cold_ratings, cold_lists, criteria_ratings, criteria_lists, search, history)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    parser.add_argument("--plot", type=Path, help="Where to save the picture of `history`")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no section is called {unknown.pop()}")
    for name in arguments.sections or SECTIONS:
        rows = list(SECTIONS[name]())
        print(f"\n{name}")
        print_rows(core.Table.of(rows), "table")
        sys.stdout.flush()
        if name == "history" and arguments.plot:
            plot_history(rows, arguments.plot)


if __name__ == "__main__":
    main()
