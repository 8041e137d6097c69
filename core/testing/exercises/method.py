"""A method's scores, and the optional answers that must agree with them."""

import contextlib

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import UnsupportedError
from tastebridge.core.data.dataset import EXTRAS, Dataset
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.stages.method import Method
from tastebridge.core.testing.exercises import live
from tastebridge.core.testing.exercises.base import (
    NEWCOMERS,
    Exercise,
    Inputs,
    Observations,
    Output,
    Rule,
    accepted,
    is_close,
)
from tastebridge.core.testing.samples import COLD, first_rows, sample_datasets


class MethodExercise(Exercise):
    def cases(self, component: Method) -> dict[str, Inputs]:
        return accepted(component, sample_datasets())

    def findings(self, component: Method, inputs: Inputs, context: Context) -> Observations:
        (data,) = inputs
        yield from _scores(component, data.target, "", context)
        yield from _vectors(component, data.target, "")
        yield from _similar(component, data, context)
        sides: tuple[Side, ...] = ("users", "items")
        for side in sides:
            named = component.attribute_reasons(side, COLD + 1, np.arange(3, dtype=np.int32))
            yield Rule([*map(type, named)] == [list] * 3, "attribute_reasons is not a list for each item")
        notes = component.item_notes(np.arange(data.target.item_count, dtype=np.int32))
        yield Rule([*map(type, notes)] == [str] * data.target.item_count, "item_notes is not a text for each item")
        users, items = data.target.users, data.target.items
        with contextlib.suppress(UnsupportedError):
            yield Output("spread", component.spread(users, items, context), users.shape, blanks=True)
        if weights := component.criterion_weights():
            table = np.column_stack(list(weights.values()))
            yield Output("criterion_weights", table, (data.target.user_count, len(weights)))
            if (intervals := component.criterion_intervals()) is not None:
                yield Output("criterion_intervals", intervals, (*table.shape, 2), blanks=True)
            if (rescalings := component.criterion_rescalings()) is not None:
                yield Output("criterion_rescalings", rescalings, (2, len(weights)))
            for part in component.criterion_ratings(users, items, context):
                yield Output("criterion_ratings", part, (len(users), len(weights)), blanks=True)
        yield Rule(component.uses_criteria or not weights, "it has criterion weights, but uses_criteria is False")
        for extra in EXTRAS:
            yield Rule(isinstance(component.without(extra), Method), f"without('{extra}') gives no method")
        before = component.predict(users, items, context)
        for side in ("users", "items"):
            domains = (data.target, *(data.sources if side == data.shared else ()))
            target, *sources = (first_rows(domain.by(side), NEWCOMERS, COLD - 1).by(side) for domain in domains)
            with contextlib.suppress(UnsupportedError):
                newcomers = component.fold_in(Dataset(target, tuple(sources), data.shared), side, context)
                yield from _scores(newcomers, target, f" after fold_in of {side}", context)
                yield from _vectors(newcomers, target, f" after fold_in of {side}")
        yield Rule(is_close(component.predict(users, items, context), before), "fold_in changed the method itself")
        yield from live.with_fresh_events(component, data, context)
        yield from live.without_users(component, data, context)
        if component.fits_columns() and data.target.values is not None:
            yield from _columns(component, data, context)


def _vectors(method: Method, target: Ratings, when: str) -> Observations:
    with contextlib.suppress(UnsupportedError):
        items = method.vectors_of("items")
        yield Output(f"vectors of items{when}", items, (target.item_count, np.shape(items)[-1]))
        yield Output(f"vectors of users{when}", method.vectors_of("users"), (target.user_count, items.shape[1]))


def _similar(method: Method, data: Dataset, context: Context) -> Observations:
    items = np.arange(data.target.item_count)
    for place, domain in enumerate(data.domains if data.shared == "users" else data.domains[:1]):
        item = int(domain.counts("items").argmax())
        before = sum(earlier.item_count for earlier in data.domains[:place])
        for allowed in (items >= 0, items % 3 == 0):
            if (found := method.similar_to(before + item, 3, allowed, context)) is None:
                continue
            yield Rule(isinstance(found, SparseMatrix) and found.shape == (1, len(items)), "similar_to is no one row")
            yield Output("similar_to", found.values, found.columns.shape)
            yield Rule(np.isin(items, found.columns).sum() == len(found), "similar_to repeats or invents an item")
            eligible = allowed & ((items != item) | (place > 0))
            yield Rule(eligible[found.columns].sum() >= min(3, eligible.sum()), "similar_to has too few allowed items")


def _columns(component: Method, data: Dataset, context: Context) -> Observations:
    """The columns are the ratings, and their mirror image with some blanks."""
    target = data.target
    columns = np.column_stack([target.rated, sum(target.scale) - target.rated])
    columns[::7, 1] = np.nan
    method = type(component)(component.config)
    method.fit_columns(data, columns, context)
    predicted = method.predict_columns(target.users, target.items, context)
    yield Output("predict_columns", predicted, columns.shape, blanks=True)
    with contextlib.suppress(UnsupportedError):
        yield Output("leave_one_out", method.leave_one_out(context), columns.shape, blanks=True)
    with contextlib.suppress(UnsupportedError):
        history = data if data.shared == "users" else Dataset(target, shared=data.shared)
        folded = method.fold_in_columns(history, columns, "users", context)
        predicted = folded.predict_columns(target.users, target.items, context)
        yield Output("predict_columns after fold_in_columns", predicted, columns.shape, blanks=True)


def _scores(method: Method, target: Ratings, when: str, context: Context) -> Observations:
    shape = target.shape
    everyone = np.arange(shape[0], dtype=np.int32)
    users, items = np.indices(shape, np.int32).reshape(2, -1)
    scores, rows = method.score(users, items, context), method.score_all(everyone, shape[1], context)
    yield Output(f"predict{when}", method.predict(users, items, context), users.shape, blanks=True)
    yield Output(f"score{when}", scores, users.shape, blanks=True)
    yield Output(f"score_all{when}", rows, shape, blanks=True)
    yield Rule(is_close(rows.ravel(), scores), f"score_all and score disagree{when}")
    if (factors := method.ranking_factors()) is not None:
        yield Output(f"ranking_factors{when}", factors.score_all(np.arange(len(factors.users))), shape)
        yield Rule(is_close(factors.score_all(everyone), rows), f"ranking_factors and score disagree{when}")
    yield from _shortlists(method, target, rows, f"shortlist{when}", context)


def _shortlists(method: Method, target: Ratings, scores: Floats, name: str, context: Context) -> Observations:
    """`scores` is users x items."""
    everyone, items = np.arange(target.user_count, dtype=np.int32), np.arange(target.item_count)
    had = np.zeros(target.shape, bool)
    had[target.events.goals.users, target.events.goals.items] = True
    for n, allowed, repeats in ((3, items >= 0, False), (3, items >= 0, True), (5, items % 3 == 0, False)):
        if (found := method.shortlist(everyone, n, allowed, repeats, context)) is None:
            continue
        yield Rule(isinstance(found, SparseMatrix) and found.shape == target.shape, f"{name} is not users x items")
        yield Rule(np.isin(found.columns, items).all(), f"{name} has an item that does not exist")
        yield Output(name, found.values, found.columns.shape, blanks=True)
        listed = np.zeros(target.shape, bool)
        listed[found.rows, found.columns] = True
        yield Rule(listed.sum() == len(found), f"{name} has an item twice for one user")
        yield Rule(is_close(found.values, scores[found.rows, found.columns]), f"{name} and score disagree")
        eligible = allowed & (repeats | ~had) & ~np.isnan(scores)
        enough = (listed & eligible).sum(axis=1) >= np.minimum(eligible.sum(axis=1), n)
        yield Rule(enough.all(), f"{name} has too few allowed items for a list of {n}")
