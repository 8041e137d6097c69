"""Event types, counts, rows without a rating, and the units of times."""

import numpy as np
import pytest

from tastebridge.core import TastebridgeError
from tastebridge.core.data.reading import HistoryFile, read_history

PLAYS = np.ceil(np.random.default_rng(0).lognormal(4, 1.5, 300))
PLAYS_FILE = "".join(f"u{row % 30}\ti{row % 17}\t{plays:.0f}\n" for row, plays in enumerate(PLAYS))


def texts(column):
    return [column.names[code] for code in column.codes]


@pytest.mark.parametrize("name", ["event", "Action", "behavior", "event_type"])
def test_event_types_by_their_usual_names(read, name):
    records = read(f"visitorid,{name},itemid,transaction\na,view,x,\na,buy,x,7\n")
    assert (texts(records.types), records.values) == (["view", "buy"], None)


@pytest.mark.parametrize("name", ["plays", "count", "quantity", "hours", "weight"])
def test_counts_by_their_usual_names(read, name):
    records = read(f"user,item,{name}\na,x,2.5\nb,x,900\n")
    assert (records.quantities.tolist(), records.values) == ([2.5, 900], None)


def test_an_event_needs_neither_a_rating_nor_a_count(read):
    records = read("user,item,event,rating,quantity\na,x,view,,\na,x,buy,4,3\n")
    np.testing.assert_array_equal(records.values, [np.nan, 4])
    assert (records.quantities.tolist(), texts(records.types)) == ([1, 3], ["view", "buy"])


@pytest.mark.parametrize("count", ["-1", "", "many"])
def test_a_count_is_a_number_from_zero(read, count):
    with pytest.raises(TastebridgeError, match=r"line 3: .*is no count"):
        read(f"user,item,plays\na,x,0\nb,x,{count}\n")


def test_thousands_in_counts(read):
    content = "user;item;plays\na;x;1.200\nb;x;1\xa0300\n"
    with pytest.raises(TastebridgeError, match=r"'1\.200' may separate thousands"):
        read(content)
    assert read(content, decimal=",").quantities.tolist() == [1200, 1300]
    assert read(content + "c;x;0.5\n").quantities.tolist() == pytest.approx([1.2, 1300, 0.5])


def test_free_text_is_no_type_of_event(read):
    with pytest.raises(TastebridgeError, match="1,001 types of event"):
        read("user,item,action\n" + "".join(f"{row},x,note {row}\n" for row in range(1001)))


def test_counts_without_a_header(read):
    records = read(PLAYS_FILE)
    assert (records.quantities.tolist(), records.values) == (PLAYS.tolist(), None)
    for settings in ({"columns": {"rating": 3}}, {"scale": [0, 1e6]}):
        records = read(PLAYS_FILE, **settings)
        assert (records.values.tolist(), records.quantities) == (PLAYS.tolist(), None)


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("user,item,rating,weight\na,x,1,heavy\nb,x,3,2\n", {}),
        ("user,item,rating,event,action\na,x,1,,\nb,x,3,2,2\n", {}),
        ("user,item,rating,action\na,x,1,\nb,x,3,2\n", {}),
        ("user,item,event\na,x,view\nb,x,buy\n", {"columns": {"rating": "event"}, "grades": {"view": 1, "buy": 3}}),
    ],
)
def test_a_table_of_ratings_stays_one(read, content, settings):
    records = read(content, **settings)
    assert (records.values.tolist(), records.types, records.quantities) == ([1, 3], None, None)


def test_unrated_rows_stay_and_missing_rows_go(read):
    content = "user,item,rating,plot\na,x,-1,-1\na,y,4,3\na,z,99,1\n"
    records = read(content, unrated=-1, missing=99, scale=[1, 5], criteria=["plot"])
    assert texts(records.items) == ["x", "y"]
    np.testing.assert_array_equal([records.values, records.criteria["plot"]], [[np.nan, 4], [np.nan, 3]])


def test_a_history_has_types_and_counts(write):
    records = read_history(HistoryFile(path=write("item,event,quantity\nx,view,\ny,buy,2\n")), {"x", "y"}, ())
    assert (texts(records.types), records.quantities.tolist(), records.values) == (["view", "buy"], [1, 2], None)


SECONDS = [1_700_006_400 + 86_400 * day for day in range(6)]
DAYS = [45_245 + day for day in range(6)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([time * 1000 ** (row % 4) for row, time in enumerate(SECONDS)], SECONDS),
        (DAYS[:3] + SECONDS[3:], SECONDS),
        ([*SECONDS, 99_999_999_999_999], [*SECONDS, 99_999_999_999_999]),
        ([*(time * 1000 for time in SECONDS), 0], [*SECONDS, 0]),
        ([*DAYS, 0], [*SECONDS, 0]),
        ([20240131, 19700102], [1706659200, 86400]),
        ([20240131120000, 20240131120001], [1706702400, 1706702401]),
        ([20240131, 20240230], [20240131, 20240230]),
        ([1, 2, 30_000, 40_000, 50_000, 10**12], [1, 2, 30_000, 40_000, 50_000, 10**12]),
    ],
)
def test_one_time_has_no_say_in_the_unit_of_the_others(read, given, expected):
    assert read("user,item,time\n" + "".join(f"a,x,{time}\n" for time in given)).times.tolist() == expected
