import numpy as np
import pytest
from helpers import columns

from tastebridge import core

START, DAY = 1.7e9, 86_400
HEADER = ("user", "item", "time")
# Each item has ten days of fame, the earlier ones with more users.
CRAZES = [
    (f"u{user}", f"i{item}", START + (10 * item + 10 * user / (60 - 4 * item)) * DAY)
    for item in range(8)
    for user in range(60 - 4 * item)
]


def first_for_a_stranger(rows, method):
    return core.fit(columns(rows, HEADER), method=method).recommend("stranger", n=1)["item"]


def test_an_event_counts_half_after_each_half_life():
    rows = [("a", "x", START), ("b", "x", START + 2 * DAY), ("a", "y", START + 4 * DAY), ("c", "z", START + 3 * DAY)]
    lists = core.fit(columns(rows, HEADER), method="trending", half_life=2).recommend("c")
    assert dict(zip(lists["item"], lists["score"], strict=True)) == pytest.approx({"y": 1, "x": 0.75})


@pytest.mark.parametrize("method", ["trending", "popular", "graph"])
def test_unknown_users_get_what_is_trending_where_there_are_dates(method):
    assert first_for_a_stranger(CRAZES, method) == ["i7"]
    assert first_for_a_stranger([(*row[:2], row[2] - START) for row in CRAZES], method) == ["i0"]


def test_one_wild_time_erases_no_trend():
    assert first_for_a_stranger([*CRAZES, ("u0", "wild", START + 9000 * DAY)], "trending") == ["i7"]


def test_the_half_life_is_long_where_nothing_changes_and_short_where_much_does():
    generator = np.random.default_rng(0)
    items = generator.choice(30, 1500, p=(weights := 1 / np.arange(1, 31)) / weights.sum())
    steady = [(f"u{row}", f"i{item}", START + generator.uniform(0, 300) * DAY) for row, item in enumerate(items)]
    slow, fast = (core.fit(columns(rows, HEADER), method="trending").predictor.method for rows in (steady, CRAZES))
    assert (slow.half_life or np.inf) >= 30 > fast.half_life


@pytest.mark.parametrize("method", ["trending", "popular", "ave"])
def test_a_baseline_leaves_out_a_historys_items_and_scores_a_copy_as_the_original(method):
    header, rows = (*HEADER, "rating"), [(*row, 1 + place % 5) for place, row in enumerate(CRAZES)]
    model = core.fit(columns(rows, header), method=method)
    everything = model.recommend("u59", repeats=True)
    listed = model.with_rated([(None, everything["item"][0], 4)]).recommend(explain=True)
    assert (listed["item"], listed["score"]) == (everything["item"][1:], everything["score"][1:])
    copy = columns([(user, "copy", *rest) for user, item, *rest in rows if item == "i6"], header)
    scores = model.with_history(copy, side="items").recommend("u59")["score"]
    assert scores == pytest.approx(model.predict([("u59", "i6")])["score"])


def test_a_placeholder_date_in_many_rows_erases_no_trend_and_is_named(caplog):
    placeholders = [(f"v{user}", "i0", 4_070_908_800) for user in range(35)]
    assert first_for_a_stranger([*CRAZES, *placeholders], "trending") == ["i7"]
    assert "in 35 of the rows (up to 2099-01-01)" in caplog.text


def test_dates_in_too_few_rows_are_named_and_sound_ones_are_not(caplog):
    first_for_a_stranger(CRAZES, "trending")
    assert "The time is" not in caplog.text
    first_for_a_stranger([*CRAZES, *((f"v{user}", "i0", 0) for user in range(500))], "trending")
    assert "0 or less in 500 of the rows" in caplog.text


def test_one_user_makes_no_trend():
    robot = [("robot", "i0", START + 65 * DAY + second) for second in range(20_000)]
    assert first_for_a_stranger([*CRAZES, *robot], "trending") == ["i7"]
