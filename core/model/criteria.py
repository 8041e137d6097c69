"""Criteria in a list, by name: the preferences that a query states, and each criterion's part in an answer."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, UnsupportedError, unknown
from tastebridge.core.base.table import cells
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.stated_preferences import StatedPreferences

MAX_STATED = 1e9


def criterion_names(predictor: Predictor) -> list[str]:
    if not (names := predictor.criteria.names):
        raise UnsupportedError("this model has no criteria: fit it with --criteria and a method that weighs them")
    return names


def stated_preferences(prefer: object, predictor: Predictor) -> StatedPreferences | None:
    """From a query's `prefer`. It is None if that says nothing: it is empty, or gives every criterion 0."""
    if not isinstance(prefer, Mapping):
        raise TastebridgeError(f"prefer takes a weight by criterion, such as {{'service': 3}}, not {prefer!r:.100}")
    if not prefer:
        return None
    names = criterion_names(predictor)
    places = {plain(name): place for place, name in enumerate(names)} | {name: k for k, name in enumerate(names)}
    given = np.full(len(names), np.nan)
    for name, weight in prefer.items():
        if (place := places.get(name, places.get(plain(str(name))))) is None:
            raise TastebridgeError(unknown("criterion", name, names))
        if isinstance(weight, bool) or not isinstance(weight, Real) or weight < 0 or not weight <= MAX_STATED:
            raise TastebridgeError(
                f"the preference for '{names[place]}' must be a number from 0 to {MAX_STATED:,.0f}, not {weight!r:.100}"
            )
        if not np.isnan(given[place]):
            raise TastebridgeError(f"the preference for '{names[place]}' is given twice")
        given[place] = float(weight)
    return None if (given == 0).all() else StatedPreferences(given)


def criterion_columns(
    predictor: Predictor, users: Rows, items: Rows, ratings: Floats, stated: StatedPreferences | None, context: Context
) -> dict[str, list[Any]]:
    """For each pair, each criterion's predicted rating and its contribution to the overall rating."""
    if not (names := predictor.criteria.names):
        return {}
    known = (items >= 0) & ((users >= 0) | (stated is not None))
    found = np.full((2, len(users), len(names)), np.nan)
    if known.any():
        users, items = users[known], items[known]
        if stated is None:
            shares = predictor.criteria.weights(users)
            own_scale, contributions = predictor.method.criterion_ratings(users, items, context)
        else:
            shares, own_scale = stated.weights(predictor, users), predictor.criteria.ratings(users, items, context)
            contributions = shares * predictor.criteria.on_overall_scale(own_scale)
        # Whatever else moved the rating, such as clipping, is shared out, so that the contributions add up to it.
        found[:, known] = own_scale, contributions + shares * (ratings[known] - contributions.sum(axis=1))[:, None]
    return {
        f"{name}_{kind}": cells(found[row, :, column])
        for column, name in enumerate(names)
        for row, kind in enumerate(("rating", "contribution"))
    }
