import numpy as np
import pytest

from tastebridge.core.base.errors import TastebridgeError

WIDE = "u\t1\t2\t3\t4\t5\ti\t1\nu\t2\t2\t3\t4\t1\tj\t2\n"
HOTELS = "user,hotel,Overall,Room Size,value\na,x,4,,0\nb,x,2,NA,9\nb,y,1,3,5\n"


def test_repeats_stay_in_file_order(rows):
    assert rows("u,i,2\nv,i,1\nu,i,5\n") == [("u", "i", 2), ("v", "i", 1), ("u", "i", 5)]


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("a,b\n", {}),
        (",user,item\n0,a,b\n", {}),
        ("user,item,date\na,b,2024-01-01\n", {}),
        ("a,b,1700000000\n", {}),
        ("user,item,rating\na,b,good\n", {"implicit": True}),
        ("user,item,plays\na,b,3\n", {"columns": {"rating": None}}),
    ],
)
def test_implicit_feedback(rows, content, settings):
    assert rows(content, **settings) == [("a", "b")]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("user,item,liking\na,b,3\n", {}, "which column is the rating.*liking.*implicit"),
        ("who,what,liking\na,b,3\n", {}, "which column is the user"),
        ("user,item,rating,overall\na,b,3,4\n", {}, "could each be the rating"),
        (WIDE, {}, "no header; 8 columns"),
        (WIDE, {"criteria": [2, 3, 4, 5]}, "cannot tell"),
        (WIDE, {"columns": {"user": 1, "item": 7}}, "which column is the rating"),
        ("a,b,3,4\n", {}, "which column is the rating"),
        ("a,b,3\n", {"columns": {"user": 2}}, "which column is the item"),
        ("a,b,3\n", {"columns": {"rating": 4}}, "no column 4"),
        ("a,b,3\n", {"columns": {"rating": "stars"}}, "no header names"),
        ("a,b,3\n", {"columns": {"user": 1, "item": 1}}, "two roles"),
        (HOTELS, {"criteria": ["valeu"]}, "did you mean 'value'"),
        (HOTELS, {"criteria": ["value", 5]}, "twice"),
        (HOTELS, {"criteria": ["value"], "criterion_scales": {"valeu": [0, 9]}}, "did you mean 'value'"),
        (HOTELS, {"criteria": ["value"], "scale": [0, 5]}, "line 3: '9' in column 'value' is outside"),
        ("user,item,food\na,b,1\n", {"criteria": ["food"]}, "which column is the rating"),
        ("a,b,3\nc,d,99\n", {"scale": [1, 5]}, "line 2: '99' in column 3 is outside the scale 1 to 5"),
        ("a,b,NA\nc,d,1\n", {}, "line 1: .* holds no rating"),
        ("a,b,1\nc,d,\n", {}, "line 2: column 3 holds no rating"),
        *[
            (f"a;b;1\nc;d;{text}\n", {}, "line 2: .* plain number")
            for text in ("inf", "-inf", "1e99", "-1e99", "1,234", "4_5")
        ],
        *[
            (f"user,item,time\na,b,2024-01-{text}\n", {}, "no date")
            for text in ("32", "31 12:00 BST", "31 25:00", "31 13:00 PM")
        ],
        ("a,b,x\n", {"header": False, "skip_bad_rows": True}, "too many to skip"),
        ("a,b,9\n", {"missing": 9}, "no usable row"),
        ("a,b,1,01/02/2024\n", {}, "day_first"),
        ("a,b,1,13/02/2024\nc,d,1,02/13/2024\n", {}, "day_first"),
        ("user,item,rating,time\na,b,1,soon\n", {}, "line 2: 'soon'"),
    ],
)
def test_what_cannot_be_told_is_refused(read, content, settings, message):
    with pytest.raises(TastebridgeError, match=message):
        read(content, **settings)


def test_columns_are_named_or_numbered(rows):
    for columns in ({"user": "Who", "item": "what", "rating": "liking"}, {"user": 2, "item": "3", "rating": 1}):
        assert rows("liking,who,what\n3,a,b\n", columns=columns) == [("a", "b", 3)]


def test_criteria_keep_blanks_and_zeros(read):
    records = read(HOTELS, criteria=["room_size", 5], scale=[1, 5], criterion_scales={"value": [0, 10]})
    np.testing.assert_equal(records.criteria, {"room_size": [np.nan, np.nan, 3], "value": [0, 9, 5]})
    assert records.values.tolist() == [4, 2, 1]
    assert (records.scale, records.criterion_scales) == ((1, 5), {"value": (0, 10)})
    assert read(HOTELS).criteria == {}


def test_criteria_without_a_header(read):
    records = read(WIDE, columns={"user": 1, "item": 7, "rating": 6}, criteria={"story": 2, "acting": 3})
    np.testing.assert_equal(records.criteria, {"story": [1, 2], "acting": [2, 2]})
    assert (records.items.names, records.values.tolist(), records.times) == (["i", "j"], [5, 1], None)


def test_grades_and_missing_codes(read):
    content = "a,x,A+,99.0\nb,x,it's ok,b\nc,x,99,1\nd,x,,1\n"
    records = read(content, grades={"a+": 5, "B": 4, "It's OK": 3}, missing=[99, ""], criteria=[4], scale=[1, 5])
    assert records.values.tolist() == [5, 3]
    np.testing.assert_equal(records.criteria["column4"], [np.nan, 4])
    assert records.detected["rows not rated"] == "2"


@pytest.mark.parametrize(
    ("text", "decimal", "value"), [("1,125", ",", 1.125), ("1,125", ".", 1125), ("1.125,5", ",", 1125.5)]
)
def test_decimal_settles_a_comma(rows, text, decimal, value):
    assert rows(f"a;b;{text}\n", decimal=decimal) == [("a", "b", value)]


def test_the_ends_of_a_scale_are_inside_it(read):
    assert len(read("a,b,0.1\nc,d,0.7\n", scale=[0.1, 0.7]).values) == 2


@pytest.mark.parametrize(
    "text",
    [
        *("1706702400", "1706702400000", "1706702400000000000", "45322.5", "2024-01-31 12:00", "2024/01/31 12:00:00"),
        *("2024-01-31T14:00:00+02:00", "2024-01-31T07:00-05", "2024-01-31T12:00:00.000Z", "31/01/2024 12:00"),
        *("2024-01-31 14:00:00 +0200", "2024-01-31 12:00:00 PM", "2024-01-31 12:00:00 UTC", "2024-1-31 1:00 pm +01"),
        *("1/31/24 12:00 PM", "31.01.2024 12:00:00", "31 Jan 2024 12:00", "January 31, 2024 12:00"),
    ],
)
def test_times_become_seconds(read, text):
    assert read(f"user;item;rating;time\na;b;1;{text}\n").times.tolist() == [1706702400]


@pytest.mark.parametrize(("day_first", "days"), [(True, 31), (False, 1)])
def test_day_first_settles_a_date(read, day_first, days):
    assert read("a,b,1,01/02/1970\n", day_first=day_first).times.tolist() == [days * 86_400]


@pytest.mark.parametrize("clock_end", ["", " +0000"])
def test_a_fraction_of_a_second_keeps_its_last_bit(read, clock_end):
    times = read(f"user,item,time\na,b,2024-01-31 12:00:00.123456{clock_end}\n").times
    assert times.tolist() == [1706702400.123 + 0.000456]


def test_times_can_be_ignored(read):
    assert read("user,item,rating,time\na,b,1,soon\n", columns={"time": None}).times is None


def test_many_long_and_similar_ids_stay_apart(rows):
    letters = [chr(code) for code in range(48, 123)]
    pairs = [(f"account{a}-number{b}", b + a) for a in letters for b in letters]
    assert rows({"user": [user for user, _ in pairs], "item": [item for _, item in pairs]}) == pairs


def test_a_time_column_may_be_empty_but_not_half_filled(read):
    assert read("user,item,rating,time\na,x,1,\nb,x,2,\n").times is None
    with pytest.raises(TastebridgeError, match="line 3: column 'time' is blank"):
        read("user,item,rating,time\na,x,1,2024-01-31\nb,x,2,\n")


def test_more_rows_than_memory_holds_are_refused_with_an_estimate(read, monkeypatch):
    monkeypatch.setattr("tastebridge.core.base.memory._NEGLIGIBLE", 0)
    monkeypatch.setattr("tastebridge.core.base.memory.free_memory", lambda: 1000)
    with pytest.raises(TastebridgeError, match="reading its 100 rows needs about"):
        read("a,x,1\n" * 100)
