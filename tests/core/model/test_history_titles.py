from pathlib import Path

import pytest
from helpers import write_csv

from tastebridge import core

TITLES = ["Bank, The (1961)", "Heat (1986)", "Heat (1995)", "Amélie (Fabuleux destin, Le) (2001)", "1917 (2019)", "Up"]


@pytest.fixture
def model():
    write_csv("titles.csv", enumerate([*TITLES, "Other", "More"]), ("item", "title"))
    rows = [(f"u{user}", item, 1 + (user * item) % 5) for user in range(30) for item in range(8) if (user + item) % 3]
    return core.fit({"data": rows, "titles": "titles.csv", "scale": [1, 5]}, method="bias")


def test_titles_and_years_find_their_items(model, caplog):
    rows = [
        ("the bank", 1961),
        ("Heat", 1995),
        ("Amelie", 2001),
        ("1917", 2019),
        ("Up", 2009),
        ("Heat", ""),
        ("Heat", 2013),
    ]
    write_csv("diary.csv", [("2024-01-11", *row, 5) for row in rows], ("Date", "Name", "Year", "Rating"))
    lists = model.with_history(Path("diary.csv")).recommend()
    assert (set(lists["user"]), set(lists["item"])) == ({"new"}, {"1", "6", "7"})
    assert "fit several items: 'Heat' (target 1 or target 2)" in caplog.text
    assert "fit no item: 'Heat (2013)'" in caplog.text


def test_an_unknown_id_is_no_title(model, caplog):
    assert set(model.with_rated([(None, "1917", 5)]).recommend()["basis"]) == {"fallback"}
    assert "knows none of its items ('1917')" in caplog.text
