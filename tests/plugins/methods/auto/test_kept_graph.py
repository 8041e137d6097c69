"""On large data `auto` keeps the graph of its inner split. Here the thresholds are lowered to fit small data."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from helpers import columns, loaded, several_domains

from tastebridge import core
from tastebridge.core import Context
from tastebridge.core.base.catalog import installed_catalog
from tastebridge.core.project.stored_model import pack_model, unpack_model
from tastebridge.plugins.methods.auto import inner_split
from tastebridge.plugins.methods.auto.inner_split import InnerSplit
from tastebridge.plugins.methods.graph import method as graph_module

GROUPS, USERS, ITEMS, EACH = 6, 400, 701, 20


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(inner_split, "_RATINGS_AT_FULL_EFFORT", 500)
    monkeypatch.setattr(inner_split, "_MOST_WARM_ROWS", 150)


def events():
    """Each user keeps to one group of items."""
    generator = np.random.default_rng(0)
    return [
        {"user": str(user), "item": str(item)}
        for user in range(USERS)
        for item in generator.choice(np.arange(user % GROUPS, ITEMS, GROUPS), EACH, replace=False)
    ]


def test_the_graph_is_learnt_once_and_knows_every_event(monkeypatch):
    monkeypatch.setattr(graph_module, "one_step", learning := Mock(wraps=graph_module.one_step))
    model = core.fit(events())
    assert learning.call_count == 1
    assert len(learning.call_args.args[0]) < USERS * EACH

    graph, afresh = model.predictor.method.graph, core.fit(events(), method="graph").predictor.method
    assert (graph.history.to_scipy() != afresh.history.to_scipy()).nnz == 0
    assert (graph.coldness == afresh.coldness).all()
    for name in ("popularity", "times rated", "rarity"):
        assert (graph.items[name] == afresh.items[name]).all()

    lists = model.recommend()
    assert np.mean([int(row["user"]) % GROUPS == int(row["item"]) % GROUPS for row in lists]) > 0.95
    assert not {(row["user"], row["item"]) for row in lists} & {(row["user"], row["item"]) for row in events()}
    assert unpack_model(pack_model(model), installed_catalog()).recommend().columns == lists.columns


def split_of(shared):
    """A target with a far larger source, and a split that holds out nothing."""
    target, source = several_domains(200, shared=shared)["books"], several_domains(4000, shared=shared)["films"]
    data = loaded(target=columns(target), source=columns(source), shared=shared)[0]
    return data, replace(InnerSplit.of(data, Context()), training=data, hidden=np.zeros_like(data.in_target))


def test_a_large_source_does_not_hide_what_a_small_target_lacks():
    data, whole = split_of("users")
    assert whole.lacks_little_of(data)
    split = InnerSplit.of(data, Context())
    assert sum(map(len, split.training.domains)) > 0.98 * sum(map(len, data.domains))
    assert not split.lacks_little_of(data)


def test_a_graph_without_the_latest_events_or_without_some_items_is_not_kept():
    data, whole = split_of("items")
    assert whole.lacks_little_of(data)
    assert not replace(whole, is_by_time=True).lacks_little_of(data)
    assert not replace(whole, hidden=np.arange(len(whole.hidden)) == 1).lacks_little_of(data)
