"""`auto` for several targets at once."""

from unittest.mock import Mock

import numpy as np
import pytest
from helpers import columns, loaded, multi_criteria, several_domains

from tastebridge import core
from tastebridge.core import Context, Dataset
from tastebridge.core.base.catalog import installed_catalog
from tastebridge.core.project.stored_model import pack_model, unpack_model
from tastebridge.plugins.methods.auto.parts import SharedParts
from tastebridge.plugins.methods.auto.shared_split import shared_splits
from tastebridge.plugins.methods.graph.method import GraphConfig
from tastebridge.plugins.methods.joint import method as joint_module
from tastebridge.plugins.methods.joint.method import JointConfig
from tastebridge.plugins.methods.sequence import method as sequence_module
from tastebridge.plugins.methods.sequence.method import Sequence

CONTEXT, DAY = Context(), 86_400
TIMES = {"none": None, "order": lambda draw: int(draw * 10_000), "dates": lambda draw: 1.6e9 + int(draw * 500) * DAY}


def tables(times="none", shared="users"):
    generator, rows = np.random.default_rng(0), several_domains(200, shared=shared)
    if not (time_of := TIMES[times]):
        return {name: columns(own) for name, own in rows.items()}
    header = ("user", "item", "rating", "time")
    return {name: columns([(*row, time_of(generator.random())) for row in own], header) for name, own in rows.items()}


def datasets(times="none", shared="users"):
    return loaded(data=tables(times, shared), shared=shared)[0].each_target(3)


@pytest.mark.parametrize("shared", ["users", "items"])
@pytest.mark.parametrize("times", TIMES)
def test_no_targets_held_out_rows_are_in_the_common_training_part(times, shared):
    splits = shared_splits(datasets(times, shared), CONTEXT)
    assert np.sum([split.hidden for split in splits], axis=0).max() == 1
    for place, split in enumerate(splits):
        assert len(split.wanted)
        assert split.cold_rows.any()
        assert split.training.target is splits[0].training.domains[place]
        assert not np.isin(split.test.pair_keys(), split.training.target.pair_keys()).any()


def test_a_user_is_asked_in_one_target_and_nothing_later_of_theirs_is_learnt():
    wholes = datasets("order")
    splits = shared_splits(wholes, CONTEXT)
    assert np.sum([split.wanted.counts("users") > 0 for split in splits], axis=0).max() == 1
    latest = np.full(wholes[0].target.user_count, -np.inf)
    for domain in splits[0].training.domains:
        np.maximum.at(latest, domain.users, domain.times)
    for whole, split in zip(wholes, splits, strict=True):
        wanted = whole.target.take(np.isin(whole.target.pair_keys(), split.wanted.pair_keys()))
        assert (wanted.times > latest[wanted.users]).all()


def test_targets_with_unlike_times_are_split_and_fitted_apart():
    data = tables() | {"films": tables("dates")["films"]}
    assert shared_splits(loaded(data=data)[0].each_target(3), CONTEXT) is None
    assert len(core.fit(data=data).recommend("u1", domain="films")) == 10


@pytest.mark.parametrize("shared", ["users", "items"])
def test_a_shared_sampler_rates_the_cold_as_well_as_a_targets_own(shared):
    wholes = datasets(shared=shared)
    cold = [np.arange(200) % 7 == place for place in range(3)]
    first, *others = (
        data.target.take(~own[data.target.rows_of(shared)]) for data, own in zip(wholes, cold, strict=True)
    )
    training = Dataset(first, tuple(others), shared).each_target(3)
    for whole, data, own, parts in zip(wholes, training, cold, SharedParts.for_each(training), strict=True):
        test, alone = whole.target.take(own[whole.target.rows_of(shared)]), joint_module.Joint()
        alone.fit(data, CONTEXT)
        together, apart = (
            np.square(joint.predict(test.users, test.items, CONTEXT) - test.values).mean() ** 0.5
            for joint in (parts.joint(data, JointConfig(), CONTEXT), alone)
        )
        assert together < min(1.05 * apart, 0.75 * test.values.std())


def test_shared_vectors_stay_with_their_items_and_later_training_leaves_them():
    wholes, walks, vectors = datasets("order"), [], []
    for data, parts in zip(wholes, SharedParts.for_each(wholes), strict=True):
        sequence = Sequence(epochs=1)
        learnt = parts.sequence(sequence, sequence.sequences_in(data, [0, 1, 2]), data, None, CONTEXT)
        learnt.vectors[:] = 0
        ends = np.cumsum([domain.item_count for domain in data.domains])[:-1]
        for found, matrix in (
            (walks, parts.graph(data, GraphConfig(), CONTEXT).spaces.walk),
            (vectors, sequence.vectors),
        ):
            found.append({name: part.tobytes() for name, part in zip(data.names, np.split(matrix, ends), strict=True)})
    assert walks[0] == walks[1] == walks[2]
    assert vectors[0] == vectors[1] == vectors[2]


@pytest.mark.parametrize("times", ["order", "dates"])
def test_the_costly_parts_are_trained_twice_in_all_and_every_target_folds_in(times, monkeypatch):
    sampler, trainer = Mock(wraps=joint_module.sample), Mock(wraps=sequence_module.train)
    monkeypatch.setattr(joint_module, "sample", sampler)
    monkeypatch.setattr(sequence_module, "train", trainer)
    fitted = core.fit(data=tables(times))
    assert (sampler.call_count, trainer.call_count) == (2, 2)
    model = unpack_model(pack_model(fitted), installed_catalog())
    for name, target in model.targets.items():
        assert target.recommend().columns == fitted.recommend(domain=name).columns
        history = [
            (other, item, rating)
            for other, rows in several_domains(200).items()
            for user, item, rating in rows
            if user == "u5" and other != name
        ]
        new = target.with_rated(history).predict([("new", str(item)) for item in range(30)], interval=0.8)
        known = target.predict([("u5", str(item)) for item in range(30)])
        assert np.corrcoef(new["rating"], known["rating"])[0, 1] > 0.7


def test_targets_with_criteria_or_without_ratings_fit_beside_others():
    rows = several_domains(60)
    data = {"hotels": columns(multi_criteria()[0]), "books": columns(rows["books"])}
    data |= {"films": columns(rows["films"]) | {"implicit": True}, "music": columns(rows["music"])}
    model = core.fit(data=data)
    assert len(model.population_weights(domain="hotels")) == 3
    assert [model.recommend("u5", 1, domain=name)["rating"][0] is None for name in data] == [False, False, True, False]
    assert model.with_rated([("films", "1", None)]).recommend(domain="music")["basis"][0] == "cold"


@pytest.mark.parametrize("own_tables", [False, True])
def test_the_attributes_of_shared_users_reach_every_target(own_tables):
    rows = several_domains(200)
    fans = {user: rating > 3 for own in rows.values() for user, item, rating in own if item == "0"}
    table = {"user": [*fans, "fresh"], "fan": [*map(str, fans.values()), "True"]}
    given = [(name, {"user": table["user"], name: table["fan"]}) for name in rows] if own_tables else table
    for target in core.fit(data=tables(), user_attributes=given).targets.values():
        assert np.isfinite(target.predict([("fresh", "0")], interval=0.8)["low"][0])
        assert len(target.with_rated([("books", "1", 5)]).recommend()) == 10
