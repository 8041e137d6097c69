"""The sections of accuracy.py that concern attributes, with LightFM as the peer."""

import itertools

import accuracy_peers as peers
import numpy as np
import public_attributes as public
from scipy import sparse

from tastebridge import core

CONTEXT = core.Context()
LIGHTFM_FACTORS, LIGHTFM_EPOCHS = (32, 96), (5, 15, 30)


def ndcg(predictor, fold, k):
    evaluator = core.Project().catalog.find("evaluator", "holdout")(metrics="ndcg", k=k)
    return evaluator.measure(predictor, fold, CONTEXT).overall()[f"ndcg@{k}"]


class _Vectors(core.FactorMethod):
    """Another library's vectors. They cannot be folded in, so they answer from what they were fitted on."""

    name = "vectors"
    predicts_ratings = False

    def fit(self, data, context):
        raise core.UnsupportedError("these vectors come from another library")


def _lightfm_fits(fold, side, with_ids, factors, stops):
    """One training run with WARP loss. Gives a predictor after each number of epochs in `stops`."""
    from lightfm import LightFM

    features = fold.training.attributes(side).terms("tags")[1]
    features = features.take_columns(features.column_sums() > 1).over_row_sums(1).to_scipy()
    if with_ids:
        features = sparse.hstack([features, sparse.eye_array(features.shape[0])])
    given = {f"{side[:-1]}_features": sparse.csr_matrix(features, dtype=np.float32)}
    events, model = sparse.coo_matrix(fold.training.target.matrix()), LightFM(factors, loss="warp", random_state=0)
    for done, epochs in itertools.pairwise((0, *stops)):
        model.fit_partial(events, epochs=epochs - done, **given)
        _, users = model.get_user_representations(given.get("user_features"))
        biases, items = model.get_item_representations(given.get("item_features"))
        method = _Vectors()
        method.factors = core.Factors.of(
            np.column_stack([users, np.ones(len(users))]), np.column_stack([items, biases])
        )
        yield core.Predictor(method, fold.training, None)


@peers.needs("lightfm")
def lightfm_ndcg(fold, validation_fold, side, k, with_ids):
    """With the best of six settings on the validation fold. A row's tags add up to 1.

    `with_ids` adds a feature for each row, which helps those that have events and takes from those that have none.
    """
    figures = {}
    for factors in LIGHTFM_FACTORS:
        fits = _lightfm_fits(validation_fold, side, with_ids, factors, LIGHTFM_EPOCHS)
        for epochs, predictor in zip(LIGHTFM_EPOCHS, fits, strict=True):
            figures[factors, epochs] = ndcg(predictor, validation_fold, k)
    factors, epochs = max(figures, key=figures.get)
    return ndcg(next(_lightfm_fits(fold, side, with_ids, factors, [epochs])), fold, k)


def auto_figures(fold, k):
    """With the attributes, with each row's given to another, and with none."""
    folds = {
        "auto, none": public.with_tables(fold, public.blank),
        "auto, shuffled": public.with_tables(fold, public.shuffled),
        "auto": fold,
    }
    method = core.Project().method("auto")
    return {label: ndcg(core.Predictor.fit(method, own.training, CONTEXT), own, k) for label, own in folds.items()}


def newcomers(validation):
    """NDCG@20 for items or users that have attributes and no events. New items are ranked among themselves."""
    for name, (side, *_) in public.NEWCOMERS.items():
        fold = public.newcomer_fold(name, validation)
        peer = lightfm_ndcg(fold, public.newcomer_fold(name, validation=True), side, 20, with_ids=False)
        yield {"data": name, "LightFM": peer} | auto_figures(fold, 20)


def next_with_tags(validation):
    """NDCG@10 of the next event. LightFM knows no order, and is not handed the last event but one."""
    fold = public.next_fold_with_tags(validation)
    peer = lightfm_ndcg(fold, public.next_fold_with_tags(validation=True), "items", 10, with_ids=True)
    yield {"data": "Beauty", "LightFM": peer} | auto_figures(fold, 10)
