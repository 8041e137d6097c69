"""What `joint` and `auto` make of attributes, on ratings with planted effects."""

import functools
import tracemalloc

import numpy as np
import pytest
from helpers import columns
from helpers.matrices import rmse

from tastebridge import core
from tastebridge.core.base.packing import pack, unpack
from tastebridge.core.scoring import Attributes
from tastebridge.plugins.methods.joint.attribute_covariates import learn_attribute_covariates

COUNT, NEW, PARTNERS, KINDS = 400, 60, 120, 6
CONTEXT = core.Context()


@functools.cache
def planted(side):
    """Rows of the known and of the new. Each partner likes some kinds and not others, so a kind has no common level."""
    generator, step = np.random.default_rng(0), 1 if side == "users" else -1
    appeal = generator.normal(0, 0.7, (KINDS, 2)) @ generator.normal(size=(2, PARTNERS))
    appeal -= appeal.mean(axis=1, keepdims=True)
    rows = [
        (*(f"d{row}", f"p{partner}")[::step], round(5 + appeal[row % KINDS, partner] + generator.normal(0, 0.3), 1))
        for row in range(COUNT)
        for partner in generator.choice(PARTNERS, 15, replace=False)
    ]
    return rows[15 * NEW :], rows[: 15 * NEW]


def target_of(side, first=0, shuffled=False, criteria=False):
    kinds = np.arange(first, COUNT) % KINDS
    kinds = np.random.default_rng(1).permutation(kinds) if shuffled else kinds
    table = {side[:-1]: [f"d{row}" for row in range(first, COUNT)], "kind": [f"k{kind}" for kind in kinds]}
    rows = [(*row, row[2], row[2] + place % 2) if criteria else row for place, row in enumerate(planted(side)[0])]
    return columns(rows) | {f"{side[:-1]}_attributes": {"data": table}}


def error(model, rows):
    return rmse(model.predict([row[:2] for row in rows])["rating"], [row[2] for row in rows])


@pytest.mark.parametrize("side", ["users", "items"])
@pytest.mark.parametrize(("method", "criteria"), [("joint", False), ("auto", False), ("auto", True)])
def test_one_with_attributes_and_no_events_gets_personal_ratings(method, criteria, side):
    known, new = planted(side)
    model = core.fit(target_of(side, criteria=criteria), method=method)
    assert error(model, new) < 0.55 * error(core.fit(columns(known), method="bias"), new)
    assert set(model.predict([row[:2] for row in new])["basis"]) == {"attributes"}


@pytest.mark.parametrize("side", ["users", "items"])
@pytest.mark.parametrize("method", ["joint", "auto"])
def test_a_saved_model_rates_those_who_arrive_later(method, side):
    model = unpack(pack(core.fit(target_of(side, NEW), method=method)), core.Project().catalog)
    table = {side[:-1]: [f"d{row}" for row in range(NEW)], "kind": [f"k{row % KINDS}" for row in range(NEW)]}
    folded, new = model.with_history(attributes={"data": table}, side=side), planted(side)[1]
    assert error(folded, new) < 0.55 * error(model, new)
    assert set(folded.predict([row[:2] for row in new])["basis"]) == {"attributes"}


def test_shuffled_attributes_change_no_rating():
    known, _ = planted("items")
    pairs = [row[:2] for row in known[:200]]
    targets = target_of("items", NEW, shuffled=True), columns(known)
    shuffled, without = (core.fit(target, method="joint").predict(pairs)["rating"] for target in targets)
    assert shuffled == without


def test_a_history_without_attributes_folds_in_as_well_as_in_a_model_without_any():
    known, new = planted("users")
    described, plain = (
        error(core.fit(target, method="joint").with_history(columns(new[::2])), new[1::2])
        for target in (target_of("users", NEW), columns(known))
    )
    assert described < 1.05 * plain


def brands(count):
    codes = np.arange(count, dtype=np.int32) // 4
    return codes, Attributes(np.ones(count, bool), {"brand": codes}, {"brand": [f"b{n}" for n in range(count // 4)]})


def test_a_rows_covariates_know_nothing_of_its_own_vector():
    codes, table = brands(2000)
    of_brand, own = np.random.default_rng(0).normal(size=(2, 2000, 1)).astype(np.float32)
    _, covariates = learn_attribute_covariates(table, of_brand[codes] + own, np.full(2000, 50), CONTEXT)
    assert abs(np.corrcoef(covariates[:, 0], of_brand[codes, 0])[0, 1]) > 0.7
    assert abs(np.corrcoef(covariates[:, 0], own[:, 0])[0, 1]) < 0.08


def test_memory_follows_the_filled_attributes():
    """As a dense matrix these features would take 1.6 GB."""
    codes, table = brands(40_000)
    vectors = np.random.default_rng(0).normal(size=(10_000, 3)).astype(np.float32)[codes]
    learn_attribute_covariates(table, vectors, np.full(40_000, 5), CONTEXT)  # Compiles the kernels.
    tracemalloc.start()
    found = learn_attribute_covariates(table, vectors, np.full(40_000, 5), CONTEXT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found is not None and peak < 30e6


def test_a_source_of_noise_does_not_get_the_credit_for_attributes():
    generator = np.random.default_rng(2)
    noise = [(f"d{row}", f"s{item}", generator.integers(1, 6)) for row in range(COUNT) for item in range(8)]
    summary = core.fit(target_of("users"), columns(noise)).predictor.method.summary()
    assert "The attributes of users helped ratings." in summary
    assert "the source helped" not in summary
