"""EMCDR's mappers side by side on the accuracy benchmark's cold splits: `python benchmarks/mappers.py`.

Each mapper's settings are chosen on the pair's validation split, and then tested under several seeds.
"""

import functools
import itertools

import numpy as np
import public_data as public

from tastebridge import core
from tastebridge.core.workflows.tuning import evaluate, with_temporary_cache

SEEDS = range(4)
TOPS = (0.3, 0.8, 1.0)
MAPPERS = {
    "linear": [{}, {"regularization": 1.0}],
    "mlp": [{}, {"regularization": 10.0}],
    "bridge": [{}, {"learning_rate": 0.01}],
}


def cases():
    """A name, a function from `validation` to the fold, the latent model, and the evaluator's settings."""
    for pair in public.RATED_PAIRS:
        yield pair, functools.partial(public.cold_fold, pair), "mf", {"metrics": "rmse"}
    for target in public.AMAZON:
        settings = {"metrics": "ndcg", "negatives": 999}
        yield f"Amazon {target}", functools.partial(public.amazon_fold, target), "bpr", settings
    for pair in (pair for pair in public.RATED_PAIRS if "Douban" in pair):
        yield pair, functools.partial(public.cold_fold, pair), "bpr", {"metrics": "ndcg"}


def compare(fold_of, latent_model, settings):
    """For each mapper, its test figure under each seed: RMSE, or NDCG@10 in percent."""
    project, validation, test = core.Project(), fold_of(True), fold_of(False)
    evaluator, context = project.catalog.find("evaluator", "holdout")(**settings), with_temporary_cache(core.Context())

    def figure(model, fold, seed=0):
        choice = project.method({"method": "emcdr", "latent_model": latent_model, **model})
        figures = evaluate(choice, fold, evaluator, core.Context(seed, 1, cache=context.cache)).overall()
        return figures["rmse"] if latent_model == "mf" else 100 * figures["ndcg@10"]

    for name, variants in MAPPERS.items():
        grid = itertools.product(variants, TOPS)
        models = [{"mapper": {"name": name, **variant}, "selection": {"top": top}} for variant, top in grid]
        chosen = (min if latent_model == "mf" else max)(models, key=lambda model: figure(model, validation))
        yield [figure(chosen, test, seed) for seed in SEEDS]


if __name__ == "__main__":
    print("| Pair | Metric |", " | ".join(MAPPERS), "|")
    for name, fold_of, latent_model, settings in cases():
        digits = 4 if latent_model == "mf" else 2
        results = compare(fold_of, latent_model, settings)
        cells = [f"{np.mean(each):.{digits}f} ± {np.std(each, ddof=1):.{digits}f}" for each in results]
        print(f"| {name} | {settings['metrics'].upper()} |", " | ".join(cells), "|", flush=True)
