"""Items that are one product under several ids."""

import functools

import numpy as np
import pytest
from helpers import columns, cross_domain
from helpers.matrices import ratings_of, rmse

from tastebridge import core
from tastebridge.core.base.packing import pack, unpack
from tastebridge.plugins.methods.auto.variants import Variants

CONTEXT = core.Context()
COLD = {f"p{product}-0" for product in range(60)}


def market(name, seed, shuffled=False):
    """300 products in three colours. A user who rates a product gives all its colours one mark, which is random."""
    generator = np.random.default_rng(seed)
    rows = [
        (f"{name}{user}", f"p{product}-{colour}", float(mark))
        for user in range(500)
        for product, mark in zip(generator.choice(300, 4, replace=False), generator.integers(1, 6, 4), strict=True)
        for colour in range(3)
    ]
    items = sorted({row[1] for row in rows})
    names = dict(zip(items, generator.permutation(items).tolist() if shuffled else items, strict=True))
    return [(user, names[item], mark) for user, item, mark in rows]


TARGET = [row for row in market("t", 0) if row[1] not in COLD]
HIDDEN = [row for row in market("t", 0) if row[1] in COLD]


@functools.cache
def model_of(method="auto", shuffled=False):
    return core.fit(columns(TARGET), columns(market("s", 1, shuffled)), shared="items", method=method)


def error(model, rows=HIDDEN):
    return rmse(model.predict([row[:2] for row in rows])["rating"], [row[2] for row in rows])


def test_ratings_follow_the_formula():
    generator = np.random.default_rng(0)
    marks = np.where(generator.random((40, 12)) < 0.2, generator.integers(1, 6, (40, 12)), np.nan)
    met = np.isfinite(marks).astype(float)
    cosines = met.T @ met / np.sqrt(np.outer(met.sum(axis=0) + 1, met.sum(axis=0) + 1))
    links = 3 * np.where(cosines >= 0.15, cosines, 0) ** 2 * (1 - np.eye(12))
    expected = (2.5 + np.nan_to_num(marks) @ links) / (1 + met @ links)
    users, items = np.indices(marks.shape).reshape(2, -1)
    found = Variants.learn(core.Dataset(ratings_of(marks)), [3.0], CONTEXT).adjusted(np.full(480, 2.5), users, items)
    assert found == pytest.approx(expected.ravel(), abs=1e-4)


def test_a_sample_of_many_raters_gives_the_same_link():
    links = Variants.learn(core.Dataset(ratings_of(np.ones((999, 2)))), [1.0], CONTEXT).links
    assert links.values == pytest.approx([0.999**2] * 2, abs=1e-4)


def test_a_cold_item_is_rated_as_its_variants_in_the_source_were():
    assert error(model_of()) < 0.35 * error(model_of("bias"))
    assert "such as variants" in model_of().predictor.method.summary()


def test_a_shuffled_source_names_no_variants():
    assert error(model_of(shuffled=True)) <= error(model_of("bias")) + 1e-6


def test_data_without_variants_stores_none():
    planted = cross_domain(count=400, width=80, cold=80, shared="items")
    assert core.fit(**planted.spec()).predictor.method.variants is None


def test_an_interval_is_narrower_for_one_who_rated_a_variant():
    stranger = next(user for user, _, _ in TARGET if (user, HIDDEN[0][1]) not in {row[:2] for row in HIDDEN})
    near, far = model_of().predict([HIDDEN[0][:2], (stranger, HIDDEN[0][1])], interval=0.8)
    assert near["high"] - near["low"] < 0.5 * (far["high"] - far["low"])


def test_repeating_one_mark_over_variants_does_not_make_a_users_other_ratings_sure():
    variants = Variants.learn(core.Dataset(ratings_of(np.array([[1, 1, np.nan], [5, 5, np.nan]]))), [1.0], CONTEXT)
    assert variants.spreads(np.array([0.1, 3]), np.array([0, 1]), np.array([2, 2])) == pytest.approx([1, 3])


def test_new_users_and_new_items_have_variants_too():
    newcomer = model_of().with_history(columns([("new", "p0-1", 1.0), ("new", "p1-1", 5.0)]))
    assert error(newcomer, [("new", "p0-0", 1), ("new", "p1-0", 5)]) < 0.35

    old, new = ([row for row in market("s", 1) if (row[1] in COLD) == wanted] for wanted in (False, True))
    model = core.fit(columns(TARGET), columns(old), shared="items")
    assert error(model.with_history(columns(new), side="items")) < 0.35 * error(model_of("bias"))


def test_variants_are_saved_with_the_model():
    assert error(unpack(pack(model_of()), core.Project().catalog)) == error(model_of())
