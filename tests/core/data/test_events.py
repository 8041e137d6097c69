"""Events, their view with a row per pair, domain names and attributes."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import columns, cross_domain, loaded

from tastebridge import core
from tastebridge.core.scoring import Events

NAN, TYPES = np.nan, ("buy", "view")
# user, item, rating, time, type, quantity
ROWS = [
    (1, 0, 5, 9, 0, 1),
    (0, 2, NAN, 3, 1, 1),
    (1, 0, 2, 4, 0, 2),
    (0, 1, 3, 1, 0, 4),
    (1, 0, NAN, 11, 1, 8),
    (1, 2, NAN, 2, 0, 1),
]


def events(**changes):
    users, items, values, times, types, quantities = np.transpose(ROWS)
    more = {"times": times, "types": types.astype(int), "type_names": TYPES, "quantities": quantities}
    return replace(Events.from_rows(users.astype(int), items.astype(int), (3, 3), values, **more), **changes)


def pairs(rows):
    return list(zip(rows.users.tolist(), rows.items.tolist(), strict=True))


def test_repeats_are_kept_in_order_of_time_and_the_view_has_the_latest_rating():
    assert events().times.tolist() == [1, 3, 4, 9, 11, 2]
    view = events().ratings
    assert (pairs(view), view.values.tolist(), view.quantities.tolist()) == ([(0, 1), (1, 0)], [3, 5], [4, 3])
    assert len(view.events) == 6


def test_a_goal_decides_what_is_in_the_view_and_what_has_been_had():
    view = events(values=None, goal=("buy",)).ratings
    assert pairs(view) == [(0, 1), (1, 0), (1, 2)]
    assert pairs(view.events.goals) == [(0, 1), (1, 0), (1, 0), (1, 2)]


def test_hiding_a_pair_hides_its_goal_events_and_a_cold_user_loses_the_rest():
    view = events(values=None, times=None, goal=("buy",)).ratings
    keep = np.array([True, False, False])
    assert pairs(view.take(keep).events) == [(0, 1), (0, 2), (1, 0)]
    cold = core.Dataset(view, (view,)).with_target_rows(keep)
    assert pairs(cold.target.events) == [(0, 1), (0, 2)]
    assert cold.in_target.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("buys", "views", "left"),
    [
        ([4, 8], [1, 4, 6, 9], [1]),
        ([NAN, 4], [NAN, 1, 6], [NAN, 1]),
        ([NAN], [1, 6], [1, 6]),
    ],
)
def test_a_hidden_pair_loses_the_events_from_its_first_purchase_on(buys, views, left):
    # Item 0 is hidden, 1 is kept, and 2 was only viewed.
    rows = [(item, time, 0) for item in (0, 1) for time in buys] + [(i, time, 1) for i in (0, 1, 2) for time in views]
    items, times, types = np.transpose(rows)
    more = {"times": times, "types": types.astype(int), "type_names": TYPES, "goal": ("buy",)}
    view = core.Ratings.from_rows(np.zeros(len(rows), int), items.astype(int), (1, 3), **more)
    learnt = view.take(view.items == 1).events
    np.testing.assert_array_equal(learnt.times[learnt.items == 0], left)
    assert learnt.counts("items")[1:].tolist() == [len(buys) + len(views), len(views)]


def test_times_that_are_all_equal_hide_no_view():
    view = events(values=None, goal=("buy",), times=np.ones(len(ROWS))).ratings
    assert pairs(view.take(np.zeros(3, bool)).events) == [(0, 2), (1, 0)]


def test_a_held_out_repeat_of_a_training_pair_is_not_learnt():
    rows = np.zeros(2, int)
    view = core.Ratings.from_rows(rows, rows, (1, 1), np.array([2, 5]), parts=np.array([0, 1], np.int8))
    assert view.take(view.parts == 0).events.values.tolist() == [2]


def test_domains_are_known_by_their_names():
    planted = cross_domain()
    target, source = columns(planted.target) | {"name": "Music"}, columns(planted.source) | {"name": "books"}
    model = core.fit(target, source, method="emcdr")
    assert model.predictor.data.names == ["Music", "books"]
    named, by_part = (model.with_rated([(domain, "s1", 5)]).recommend() for domain in ("BOOKS", "source"))
    assert named == by_part and set(named["basis"]) == {"cold"}
    with pytest.raises(core.TastebridgeError, match="a name of its own"):
        core.fit(target, source | {"name": "music"})


def test_whoever_has_attributes_exists_without_events():
    items = {"data": {"item": ["t1", "unsold"], "genre": ["jazz", ""], "year": ["1959", "2020"]}}
    users = {"data": {"user": ["stranger", "u30"], "country": ["PT", "ES"]}}
    entry = columns(cross_domain().target) | {"item_attributes": items, "user_attributes": users}
    data, labels = loaded(target=entry)
    table, rows = data.compacted().target.item_attributes, labels.items.rows(["t1", "unsold", "t2"])
    assert table.listed[rows].tolist() == [True, True, False]
    assert table.codes["genre"][rows].tolist() == [0, -1, -1] and table.levels["genre"] == ["jazz"]
    for method in ("auto", "mf", "user-cf"):
        found = core.fit(entry, method=method).predict([("stranger", "t1"), ("u30", "unsold")])
        assert found["basis"] == ["fallback"] * 2 and None not in found["rating"]


def test_attributes_for_a_repeated_id_are_refused():
    items = {"data": {"item": ["t1", "t1"], "genre": ["jazz", "soul"]}}
    with pytest.raises(core.TastebridgeError, match=r"row 2: 't1'.* is listed twice"):
        loaded(target=columns(cross_domain().target) | {"item_attributes": items})
