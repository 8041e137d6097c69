"""Tests that hold for every installed method, whenever it was added."""

import pytest

from helpers.generated import CRITERIA, loaded
from tastebridge import core
from tastebridge.core.base.catalog import installed_catalog

METHODS = sorted(installed_catalog().named("method"))
every_method = pytest.mark.parametrize("method", METHODS)
# Methods that only wrap another are given a cheap one. All others run with their defaults.
_WRAPPED = {"plain": {"model": "mf"}, "tuned": {"model": {"method": "mf", "factors": {"grid": [2, 4]}, "epochs": 10}}}


def settings_of(method):
    return {"method": method, **_WRAPPED.get(method, {})}


def refusal(method, data):
    """Why the method's own check refuses this dataset, if it does."""
    component = installed_catalog().find("method", method)(**_WRAPPED.get(method, {}))
    try:
        component.check(data)
    except core.TastebridgeError as error:
        return str(error)
    return None


def fit_if_accepted(method, spec):
    if reason := refusal(method, loaded(**spec)[0]):
        pytest.skip(reason)
    return core.fit(**spec, **settings_of(method))


def with_criteria(rows):
    """Criteria that follow the rating, so that multi-criteria methods take the rows too."""
    return [
        (*row, *(min(row[2] + (position % (shift + 2) == 0), 5) for shift in range(len(CRITERIA))))
        for position, row in enumerate(rows)
    ]


def answers(model, users=None):
    """Lists, and a prediction for each listed pair: what must stay the same."""
    lists = model.recommend(users, 5)
    return lists.columns, model.predict_ids(lists["user"], lists["item"]).columns
