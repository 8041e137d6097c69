"""What holds for every method and evaluator, on seeded random data."""

import functools
import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import columns, cross_domain, loaded
from helpers.methods import METHODS, answers, refusal, settings_of, with_criteria

from tastebridge import core
from tastebridge.core.base.catalog import installed_catalog
from tastebridge.core.base.packing import fingerprint, pack, unpack

EVALUATORS = {name: kind for name, kind in installed_catalog().named("evaluator").items() if name != "fixed"}


def dataset(kind, shuffled=False):
    planted = cross_domain(45, 37, cold=6, each=12, shared="items" if kind == "items" else "users", seed=len(kind))
    tables = {"target": with_criteria(planted.target), "source": list(planted.source)}
    if kind == "implicit":
        tables = {name: [row[:2] for row in rows] for name, rows in tables.items()}
    header = None
    if kind == "events":
        header, generator = ("user", "item", "rating", "time", "event"), random.Random(0)
        tables = {
            name: [
                (*row[:3], generator.uniform(1.6e9, 1.7e9), generator.choice(["view", "buy"]))
                for row in rows + rows[::3]
            ]
            for name, rows in tables.items()
        }
    for rows in tables.values() if shuffled else ():
        random.Random(1).shuffle(rows)
    return {name: columns(rows, header) for name, rows in tables.items()} | {"shared": planted.shared}


DATA = {kind: loaded(**dataset(kind))[0] for kind in ("users", "items", "implicit", "events")}
ACCEPTED = [(method, kind) for method in METHODS for kind, data in DATA.items() if not refusal(method, data)]
every_method_and_kind = pytest.mark.parametrize(("method", "kind"), ACCEPTED)


def test_no_method_escapes_these_tests():
    assert {method for method, _ in ACCEPTED} == set(METHODS)


@functools.cache
def fitted(method, kind):
    return core.fit(**dataset(kind), **settings_of(method), seed=3, threads=1)


@every_method_and_kind
def test_row_order_and_thread_count_do_not_change_a_model(method, kind):
    expected = fitted(method, kind)
    model = core.fit(**dataset(kind, shuffled=True), **settings_of(method), seed=3, threads=3)
    assert answers(model) == answers(expected)


@every_method_and_kind
def test_save_and_load_change_nothing(method, kind):
    model = fitted(method, kind)
    loaded_model = unpack(pack(model), installed_catalog())
    assert answers(loaded_model) == answers(model)
    assert fingerprint(loaded_model) == fingerprint(model)


@every_method_and_kind
def test_top_n_equals_brute_force(method, kind):
    model, table, generator = fitted(method, kind), dataset(kind)["target"]["data"], random.Random(method)
    rated, items = set(zip(table["user"], table["item"], strict=True)), model.labels.items.names
    users, denied = [*generator.sample(model.labels.users.names, 12), "stranger"], generator.sample(items, 5)
    lists = model.recommend(users, 7, deny=denied)
    for user in users:
        offered = [item for item in items if (user, item) not in rated and item not in denied]
        scores = dict(zip(offered, model.predict_ids([user] * len(offered), offered)["score"], strict=True))
        listed = [row for row in lists if row["user"] == user]
        assert len({row["item"] for row in listed}) == len(listed)
        best = pytest.approx(sorted(scores.values(), reverse=True)[:7], rel=1e-4, abs=1e-5)
        assert [row["score"] for row in listed] == best
        assert [scores[row["item"]] for row in listed] == best


@pytest.mark.parametrize("kind", ["users", "items"])
@pytest.mark.parametrize("name", EVALUATORS)
def test_splits_never_leak(name, kind):
    generator = np.random.default_rng(0)
    target, source = (replace(each, times=generator.uniform(1.6e9, 1.7e9, len(each))) for each in DATA[kind].domains)
    data = core.Dataset(target, (source,), kind)
    splits = [split for seed in range(3) for split in EVALUATORS[name]().splits(data, core.Context(seed))]
    assert splits
    for split in splits:
        assert split.test.any()
        assert not (split.train & split.test).any()
        # Whatever the hidden rows hold, training is given the same bytes.
        target = data.target
        scrambled = replace(
            target,
            values=np.where(split.train, target.values, np.float32(77)),
            criteria={name: np.where(split.train, column, np.float32(-9)) for name, column in target.criteria.items()},
        )
        training = core.Fold(data, split).training
        assert len(training.target) == split.train.sum()
        assert fingerprint(core.Fold(data.with_target(scrambled), split).training) == fingerprint(training)
