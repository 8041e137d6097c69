"""Files of this trade that are easy to misread. Each gives the clean table, at once or by following its message."""

import gzip
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from helpers import loaded

from tastebridge.core import RatingsFile, TastebridgeError
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.reading import source
from tastebridge.core.data.spec import DatasetSpec

GENERATOR = np.random.default_rng(0)
USERS, ITEMS = [str(user) for user in range(101, 131)], [str(item) for item in range(11, 31)]
CLEAN = sorted(
    (user, str(item), int(GENERATOR.choice([1, 2, 3, 3, 4, 4, 5])))
    for user in USERS
    for item in GENERATOR.choice(ITEMS, GENERATOR.integers(4, 11), replace=False)
)
PAIRS = [row[:2] for row in CLEAN]
RATINGS = {row[:2]: row[2] for row in CLEAN}
HEADER = ("user", "item", "rating")


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def matrix(blank, corner=("user",)):
    return [(*corner, *ITEMS), *((user, *(RATINGS.get((user, item), blank) for item in ITEMS)) for user in USERS)]


LISTS = [(user, *(item for own, item in PAIRS if own == user)) for user in USERS]
BLOCKS = "".join(
    f"{item}:\n" + text((user, rating, "2024-06-20") for user, own, rating in CLEAN if own == item) for item in ITEMS
)
ADVISED = {
    "matrix with zeros": (text(matrix(0)), ["layout", "missing"], CLEAN),
    "matrix with blanks": (text(matrix("", [""]), ";"), ["layout"], CLEAN),
    "lists": (text(LISTS, " "), ["layout"], PAIRS),
    "lists from a spreadsheet": (text((*row, *[""] * (12 - len(row))) for row in LISTS), ["layout"], PAIRS),
    "blocks": (BLOCKS, ["layout"], CLEAN),
    "numbered header": (text([(0, 1, 2), *CLEAN]), ["header"], CLEAN),
    "numbered header of pairs": (text([(0, 1), *PAIRS]), ["header"], PAIRS),
    "row numbers": (text((row, *pair) for row, pair in enumerate(PAIRS)), ["columns"], PAIRS),
    "null users": (text([HEADER, *CLEAN, *[("NULL", 11, 3), ("nan", 12, 3)] * 9]), ["missing_ids"], CLEAN),
    "totals": (text([HEADER, *CLEAN, ("Total", len(CLEAN), 813)]), ["skip_bad_rows"], CLEAN),
}


@pytest.mark.parametrize(("content", "keys", "expected"), ADVISED.values(), ids=ADVISED)
def test_following_the_advice_gives_the_clean_table(rows, content, keys, expected, monkeypatch):
    with pytest.raises(TastebridgeError) as stop:
        rows(content)
    advice = {key: yaml.safe_load(re.search(f"`{key}: (.*?)`", str(stop.value))[1]) for key in keys}
    assert ("skip_bad_rows" in str(stop.value)) == (keys == ["skip_bad_rows"])
    assert sorted(rows(content, **advice)) == expected
    monkeypatch.setattr(source, "_BLOCK_CHARACTERS", 200)
    assert sorted(rows(content, **advice)) == expected


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (text([HEADER, *CLEAN, *((user, 99, -1) for user in USERS)]), {}, "'-1' .* `unrated`"),
        (text([HEADER, *CLEAN, *((user, item, 0) for user in USERS for item in range(20))]), {}, "'0' .* `unrated`"),
        (text(matrix(99)), {"layout": "matrix"}, "'99' in the matrix .* `missing`"),
        (text([HEADER, *CLEAN, ("101", "99", 55)]), {}, "'55' .* is far from the other ratings"),
        (text([(*HEADER, "plot"), *((*row, row[2]) for row in CLEAN), (1, 1, 1, -1)]), {"criteria": ["plot"]}, "'-1'"),
        (text([HEADER, *((*pair, 20240417) for pair in PAIRS)]), {}, "dates, not ratings"),
        (text([HEADER, *((*pair, 1_700_000_000) for pair in PAIRS)]), {}, "dates, not ratings"),
        (text((*pair, 1961) for pair in PAIRS), {}, "dates, not ratings"),
        (text(("shop", *pair) for pair in PAIRS), {}, "the same user, 'shop'"),
        (text([("user", "item", "My Rating", "score"), *((*row, 0.5) for row in CLEAN)]), {}, "each be the rating"),
        (text(matrix(0)), {"layout": "matrix"}, r"`missing: \[0\]`"),
        (text([*matrix(""), ("Average", *[3.5] * 20)]), {"layout": "matrix"}, "line 32: 'Average' .* a total"),
        (text(matrix("")).replace(",12,", ",11,"), {"layout": "matrix"}, "'11' has more than one column"),
        (text(matrix("")).replace(",4,", ",good,", 1), {"layout": "matrix", "scale": [1, 5]}, "line .*good"),
        (text(CLEAN), {"layout": "blocks"}, "line 1: no line such as 'ITEM:'"),
        (CLEAN, {"layout": "lists"}, "is for delimited text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_cannot_be_right_stops_the_load(read, content, settings, message):
    with pytest.raises(TastebridgeError, match=message):
        read(content, **settings)


def test_a_setting_confirms_what_looks_wrong(read):
    assert read(text([*CLEAN, *[("NULL", 11, 3)] * 2]), missing_ids=[]).users.names[-1] == "NULL"
    assert len(read(text([*CLEAN, ("NULL", 11, 3), ("", 11, 3)]), missing_ids=[None])) == len(CLEAN)
    assert len(read(text([*CLEAN, (1, 1, "NULL")]), missing=[None])) == len(CLEAN)
    assert read(text((*pair, 1961) for pair in PAIRS), scale=[0, 3000]).values[0] == 1961
    assert read(text(("me", *row[1:]) for row in CLEAN), columns={"user": 1}).users.names == ["me"]
    assert read(text([(0, 1, 2), *CLEAN]), header=False).users.names[0] == "0"


def test_dates_in_the_third_column_are_times(read):
    records = read(text((*pair, 20240417) for pair in PAIRS))
    assert (records.values, records.times[0]) == (None, 1713312000)
    assert read(text((*row, 45322) for row in CLEAN)).times[0] == 1706659200


def test_test_rows_may_number_their_users(write):
    test = RatingsFile(path=write(text((user, 99, 3) for user in USERS)))
    assert load_dataset(DatasetSpec(target=write(text(CLEAN))), [test])[0].target.parts.sum() == len(USERS)


def test_unrated_items_stay_out_of_lists(cli):
    Path("r.csv").write_text(text([HEADER, *CLEAN, *((user, 99, -1) for user in USERS[1:]), (USERS[0], 99, 5)]))
    cli("fit", "m", "--target", "r.csv", "--set", "target.unrated=-1", "--method", "bias")
    assert "99" not in {row["item"] for row in cli.rows("recommend", "m", "--all", "-n", 30)}


@pytest.mark.parametrize("skip", [False, True])
def test_a_large_part_is_never_skipped(read, skip):
    blank, wordy = [("", 1, 1)] * 30, [(1, 1, "good")] * 30
    for bad in (blank + wordy, [(1, 2)] * 60):
        with pytest.raises(TastebridgeError, match="of the rows read are bad") as stop:
            read(text([HEADER, *CLEAN, *bad]), skip_bad_rows=skip)
        assert "skip_bad_rows" not in str(stop.value)
    assert len(read(text([HEADER, *CLEAN, *blank]), skip_bad_rows=True)) == len(CLEAN)


def test_other_forms_of_a_matrix(rows, tmp_path):
    frame, book = pd.DataFrame(CLEAN).pivot(index=0, columns=1, values=2), openpyxl.Workbook()
    frame.rename_axis(index=None).to_parquet(tmp_path / "m.parquet")
    for row in [["Ratings"], [], *matrix(None)]:
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    for given in (
        frame,
        frame.reset_index(names="who"),
        tmp_path / "m.parquet",
        tmp_path / "m.xlsx",
        text(matrix("NA", ())),
    ):
        assert sorted(rows(given, layout="matrix")) == CLEAN
    assert rows(np.array([[0, 4], [5, 0]]), layout="matrix", missing=0) == [("0", "1", 4), ("1", "0", 5)]
    assert len(rows(text([range(3001), ["a", *[4] * 3000], ["b", *[5] * 3000]]), layout="matrix")) == 6000


def test_other_forms_of_lists(read, rows):
    in_one_cell = text((user, ",".join(items)) for user, *items in LISTS)
    tabbed = text(((user, ",".join(items)) for user, *items in LISTS), "\t")
    as_python = text([("user", "items"), *((user, f'"{items}"') for user, *items in LISTS)])
    for content in (in_one_cell, tabbed, as_python):
        assert rows(content, layout="lists") == PAIRS
    assert read("a x y\nb z\n", layout="lists", columns={"time": 3}).times.tolist() == [1, 2, 1]


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_hive_partitions_are_columns(rows):
    for rating in range(1, 6):
        pairs = [row[:2] for row in CLEAN if row[2] == rating]
        save(f"r/batch=7/rating={rating}/a.csv", text([HEADER[:2], *pairs[:9]]))
        save(
            f"r/batch=7/rating={rating}/b.gz",
            gzip.compress(text(row[::-1] for row in [HEADER[:2], *pairs[9:]]).encode()),
        )
    for name in ("_SUCCESS", ".a.csv.crc", "_temporary/c.csv"):
        save(f"r/{name}", "x,y,z,1,2\n")
    save("r/batch=8/empty.csv", "")
    assert sorted(rows(Path("r"))) == CLEAN
    save("r/batch=9/rating=__HIVE_DEFAULT_PARTITION__/a.csv", "user,item\n\n1,2\n")
    with pytest.raises(TastebridgeError, match=r"r: batch=9/.*/a.csv, line 3: the folders' 'rating' holds no rating"):
        rows(Path("r"))


def test_parts_are_judged_together():
    """The second part alone shows neither that it holds counts nor which number is the day."""
    plays = np.ceil(np.random.default_rng(0).lognormal(4, 1.5, len(PAIRS)))
    save("r/a.csv", text((*pair, count, "13/02/2024") for pair, count in zip(PAIRS, plays, strict=True)))
    save("r/b.csv", "1,1,3,01/02/2024\n")
    for target in ("r", ["r/a.csv", "r/b.csv"]):
        events = loaded(target=target)[0].target
        assert (events.quantities.sum(), np.ptp(events.times)) == (plays.sum() + 3, 12 * 86_400)


def test_json_parts_may_lack_keys(read):
    save("r/a.jsonl", '{"user": 1, "item": 2, "event": "view"}\n')
    save("r/b.jsonl", '{"user": 1, "item": 2, "event": "buy", "rating": 4}\n')
    np.testing.assert_array_equal(read(Path("r")).values, [np.nan, 4])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("README", "About these files\n", "its parts differ"),
        ("b.csv", 'user,item,rating\n1,"2,3\n', "b.csv, line 2: stray"),
        ("_delta_log/0.json", "{}", "deleted rows"),
    ],
)
def test_a_folder_that_is_no_table_is_refused(read, name, content, message):
    save("r/a.csv", text([HEADER, *CLEAN]))
    save(f"r/{name}", content)
    with pytest.raises(TastebridgeError, match=message):
        read(Path("r"))


@pytest.mark.parametrize(
    ("names", "cells", "said"),
    [
        ("asin,parent_asin,rating", "7,4", "2 ratings from 4 to 4, of 2 users and 1 item; user from column 'user', "),
        ("asin,parent_asin,rating", "7,4", "item from column 'asin' (not 'parent_asin')"),
        ("item,plays", "7", "2 counts"),
        ("item,event", "view", "2 events (view)"),
        ("item,date", "2024-01-31", "2 pairs without ratings"),
    ],
)
def test_fit_says_in_one_line_how_a_file_was_read(cli, names, cells, said):
    save("r.csv", f"user,{names}\na,x,{cells}\nb,x,{cells}\n")
    (line,) = re.findall(r"r\.csv: .*", cli("fit", "m", "--target", "r.csv", "--method", "popular").stderr)
    assert said in line


def test_an_item_asked_about_as_a_user_points_to_the_swap(cli):
    save("r.csv", text((item, user, rating) for user, item, rating in CLEAN))
    cli("fit", "m", "--target", "r.csv", "--method", "bias")
    said = cli("recommend", "m", "--user", USERS[0]).stderr
    assert "'101' is among the model's items" in said
    assert "`columns: {user: 2, item: 1}`" in said
