import pytest
from helpers import columns, cross_domain, several_domains

from tastebridge import core
from tastebridge.core.model.filters import Filters
from tastebridge.core.serving.schemas import ItemSearchQuery, SearchQuery
from tastebridge.core.serving.search import matching_items, matching_users

# The earlier, the more often rated.
TITLES = {
    "300": "Quiz Night (1994)",
    "1300": "Napoleon's Dog (2004)",
    "a": "Matrix Reloaded, The (2003)",
    "b": "Animatrix, The (2003)",
    "c": "Matrix, The (1999)",
    "d": "Star Wars: Episode V - The Empire Strikes Back (1980)",
    "e": "Star Wars: Episode IV (1977)",
    "f": "Leonard's Part (1987)",
    "g": "Léon: The Professional (1994)",
    "h": "300 (2007)",
    "i": "Spider-Man (2002)",
    "j": "Große Søstre & Łódź",
    "k": "千と千尋の神隠し",
    "l": "Alien (1979)",
    "7": "Unnumbered",
    "bare-id": "",
    "+++": "",
}
USERS = ["Abe Benson", "Ben Abel", "Ben Abe", "ben", "BEN", "Zoë O'Neil", *(f"u{row}" for row in range(20))]


@pytest.fixture(scope="module")
def films():
    rows = [(user, item, 1 + place % 5) for place, item in enumerate(TITLES) for user in USERS[: len(USERS) - place]]
    titles = {"data": {"item": list(TITLES), "title": list(TITLES.values())}}
    return core.fit(target=columns(rows) | {"titles": titles}, method="bias")


def items(model, search="", **more):
    return [match["id"] for match in matching_items(model, model, ItemSearchQuery(search=search, **more))["matches"]]


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("the matrix", ["c", "a", "b"]),
        ("MATRIX", ["c", "a", "b"]),
        ("Matrix, The (1999)", ["c"]),
        ("star wars empire", ["d"]),
        ("  empire   star ", ["d"]),
        ("star wa", ["d", "e"]),
        ("leon", ["g", "f", "1300"]),
        ("Le\u0301on", ["g", "f", "1300"]),
        ("napoleons", ["1300"]),
        ("leonard\u2019s", ["f"]),
        ("spider man", ["i"]),
        ("spiderman", ["i"]),
        ("the alien", ["l"]),
        ("grosse sostre and lodz", ["j"]),
        ("千尋", ["k"]),
        ("300", ["h", "300", "1300"]),
        ("bare id", ["bare-id"]),
        ("++", ["+++"]),
        (".*", []),
        ("(", []),
        ("\\", []),
        ("\0", []),
        ("matrix empire", []),
        ("x " * 500, ["a", "b", "c"]),
        ("x" * 1000, []),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_items_are_found_as_people_type_them(films, search, found):
    assert items(films, search) == found


def test_without_words_the_most_rated_come_first(films):
    assert items(films) == list(TITLES) and items(films, " ", n=3) == list(TITLES)[:3]


def test_an_id_behind_a_title_keeps_the_last_place(films):
    assert items(films, "7", n=3) == ["e", "f", "7"]
    assert items(films, "300", n=1) == ["h"]


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("ben abe", ["Ben Abe", "Ben Abel", "Abe Benson"]),
        ("zoe oneil", ["Zoë O'Neil"]),
        ("ben", ["ben", "BEN", "Ben Abe"]),
    ],
)
def test_the_very_user_comes_first(films, search, found):
    assert [match["id"] for match in matching_users(films, films, SearchQuery(search=search, n=3))["matches"]] == found


def test_a_denied_item_is_never_found(films):
    filtered = films.with_filters(Filters(deny=["c", "300", "never heard of"]))
    assert items(filtered, "matrix") == ["a", "b"] and items(filtered, "300") == ["h", "1300"]
    assert items(filtered) == [item for item in TITLES if item not in ("c", "300")]


def test_nor_through_a_source_that_shares_the_items():
    model = core.fit(**cross_domain(shared="items").spec(), method="bias").with_filters(Filters(deny=["u110"]))
    assert sorted(items(model, "u11", domain="source")) == ["u11", *(f"u11{digit}" for digit in range(1, 10))]


def test_one_domains_filter_leaves_anothers_item_of_that_id():
    model = core.fit(data={name: columns(rows) for name, rows in several_domains().items()}, method="bias")
    model = model.with_filters(Filters().with_lists("films", None, ["17"]))
    assert [items(model, "17", domain=domain) for domain in model.targets] == [["17"], [], ["17"]]
