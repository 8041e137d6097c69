"""Tastebridge, which reads ids as text and checks every row."""

from dataclasses import replace

import numpy as np

from tastebridge.core import Aggregator, Choice, Context, Factors, Model, Predictor, Project
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec


def _timed(job, work):
    with job.timed():
        return work()


def _fitter(job, settings, **dataset):
    data, labels = load_dataset(DatasetSpec.model_validate({"target": job.folder / "train.csv"} | dataset))
    choice, context = Project().method(settings), Context(threads=job.threads)
    return lambda: Model(Predictor.fit(choice, data, context), labels)


def _predictions(job, model):
    return model.predict(job.folder / "test.csv", context=Context(threads=job.threads))["rating"]


def _lists(job, model):
    return model.recommend(range(len(model.labels.users)), context=Context(threads=job.threads))["item"]


def mf(job, **settings):
    return _predictions(job, _timed(job, _fitter(job, {"method": "mf", "factors": 64} | settings)))


def joint(job, **settings):
    fit = _fitter(job, {"method": "joint"} | settings, source=job.folder / "source.csv", shared="items")
    return _predictions(job, _timed(job, fit))


def bpr(job, **settings):
    fit = _fitter(job, {"method": "bpr"} | settings, target={"path": job.folder / "train.csv", "implicit": True})
    return np.array(_lists(job, _timed(job, fit)), int).reshape(-1, 10)


def user_cf(job, **settings):
    fit = _fitter(job, {"method": "user-cf"} | settings)
    return _timed(job, lambda: _predictions(job, fit()))


def top_n(job):
    """Through `Model.recommend`, so ids and a table of results are in the time. So is laying out the items."""
    model, planted = _fitter(job, {"method": "mf", "factors": 1, "epochs": 1})(), np.load(job.folder / "factors.npz")
    vectors = [planted[side][np.array(model.labels.of(side).names, int)] for side in ("users", "items")]

    def lists():
        method = model.predictor.method.copy_with(factors=Factors.of(*vectors))
        return _lists(job, replace(model, predictor=replace(model.predictor, method=method)))

    return np.array(_timed(job, lists), int).reshape(-1, 10)


def ga(job, users, **settings):
    file = {"path": job.folder / "train.csv", "criteria": [4, 5, 6, 7]}
    data, labels = load_dataset(DatasetSpec.model_validate({"target": file}))
    kind = Project().catalog.find(Aggregator.stage, "ga")
    choice, criteria = Choice(kind, kind.config_class()(**settings)), np.column_stack([*data.target.criteria.values()])
    fitted = _timed(job, lambda: Context(threads=job.threads).fit(choice, data.target, criteria))
    return fitted.weights[labels.users.rows(map(str, range(users)))]


def _items(lists):
    return np.array(lists["item"], int).reshape(-1, 10)


def auto_fit(job):
    store = job.folder / "store.db"
    store.unlink(missing_ok=True)
    with job.timed():
        model = Project(store=store, threads=job.threads).fit("auto", {"target": job.folder / "train.csv"})
    return _items(model.recommend(job.users()))


def _stored(job):
    """With one list made, which builds the index of candidates."""
    model = Project(store=job.folder / "store.db").load("auto")
    model.recommend(job.users()[0])
    return model, Context(threads=job.threads)


def auto_lists(job):
    (model, context), users = _stored(job), [*map(str, job.users())]
    return _items(_timed(job, lambda: model.recommend(users, context=context)))


def auto_single_lists(job):
    (model, context), users = _stored(job), [*map(str, job.users()[: job.single_lists])]
    return np.vstack([*map(_items, _timed(job, lambda: [model.recommend(user, context=context) for user in users]))])
