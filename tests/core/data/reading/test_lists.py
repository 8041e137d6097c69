import csv
import io
import random

import pytest

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading import TableFile, guard_formula, read_ids, read_links, read_pairs, read_titles
from tastebridge.core.data.reading.ids import unguard_formula


@pytest.fixture
def table(write):
    def table(given, **settings):
        return TableFile(path=write(given), **settings) if isinstance(given, str) else TableFile.model_validate(given)

    return table


def pairs(file):
    return list(zip(*([ids.names[code] for code in ids.codes] for ids in read_pairs(file)), strict=True))


@pytest.mark.parametrize(
    "given",
    [
        "1,b\n2,a\n1,b\n",
        "1::b::5::9\n2::a::x::9\n1::b::::9\n",
        "item,user,rating,score,basis\nb,1,,0.5,warm\na,2,,1,cold\nb,1,,0.5,warm\n",
        [(1, "b"), (2.0, "a"), ("1", "b")],
    ],
)
def test_pairs_keep_their_order_and_repeats(table, given):
    assert pairs(table(given)) == [("1", "b"), ("2", "a"), ("1", "b")]


@pytest.mark.parametrize(
    ("given", "known", "expected"),
    [
        ("7\n007\n\nNA\n7\n", (), ["7", "007", "NA"]),
        ("Item ID\n7\n", (), ["7"]),
        ("id\nb\na\n", (), ["b", "a"]),
        ("catalogue\n7\n8\n", {"7"}, ["7", "8"]),
        ("Film\n7\n8\n", {"Film"}, ["Film", "7", "8"]),
        ("Toy Story\nThe Bank\n", (), ["Toy Story", "The Bank"]),
        ("Bank, The\nBirds, The\n", {"Birds, The"}, ["Bank, The", "Birds, The"]),
        ('"Bank, The"\nUp\n', (), ["Bank, The", "Up"]),
        ("user,rank,item\nu,1,b\nu,2,a\nv,1,b\n", (), ["b", "a"]),
        ("u,b,5\nv,a,3\n", {"a", "b"}, ["b", "a"]),
        ("item,\na,\nb,\n", (), ["a", "b"]),
        ("", (), []),
        ([3, "a"], (), ["3", "a"]),
    ],
)
def test_id_lists(table, given, known, expected):
    assert read_ids(table(given), "item", known) == expected


def test_a_title_above_a_list_is_not_taken_for_an_id(table):
    with pytest.raises(TastebridgeError, match="set `header: 3`"):
        read_ids(table("Withdrawn\n\nitem\na\n"), "item", {"a"})


def test_the_users_of_a_ratings_file(table):
    assert read_ids(table("1 2 3\n2 1 3\n"), "user", {"1", "2", "3"}) == ["1", "2"]


@pytest.mark.parametrize("given", ["1,2\n2,1\n", "1,2,3\n", "user\n1\n"])
def test_an_unclear_id_column_is_refused(table, given):
    with pytest.raises(TastebridgeError, match="which column is the item"):
        read_ids(table(given), "item", {"1", "2", "3"})


@pytest.mark.parametrize(
    "given",
    [
        'movieId,title,genres\n01,"Bank, The",A|B\n2,,C\n',
        "01::Bank, The::A|B\n",
        "item_id:token\tmovie_title:token_seq\n01\tBank, The\n",
        "01;1961;Bank, The\n",
        "name;id\nBank, The;01\n",
    ],
)
def test_titles(table, given):
    assert read_titles(table(given)) == {"01": "Bank, The"}


def test_link_columns_are_told_by_their_ids(table):
    file = table("movieId,imdbId,tmdbId\n1,001,2\n2,002,77\n3,003,\n4,,78\n")
    ours, theirs = ["1", "2", "3", "4"], ["001", "002", "003"]
    assert read_links(file, ours, theirs) == {"1": "001", "2": "002", "3": "003"}
    assert read_links(file, theirs, ours) == {"001": "1", "002": "2", "003": "3"}


def test_link_columns_can_be_named(table):
    ids = ["1", "2", "3"]
    assert read_links(table("1,2\n2,3\n", columns={"source": 2}), ids, ids) == {"2": "1", "3": "2"}
    assert read_links(table("target,source\n1,2\n"), ids, ids) == {"2": "1"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("1,2\n2,1\n", "more than one pair"),
        ("8,9\n", "no row links"),
        ("source,target\n1,1\n1,2\n", "line 3: .* already"),
    ],
)
def test_unclear_links_are_refused(table, given, message):
    with pytest.raises(TastebridgeError, match=message):
        read_links(table(given), ["1", "2"], ["1", "2"])


def test_the_formula_guard_has_an_exact_inverse():
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices("'=+-@ \t\ra", k=generator.randrange(5)))
        assert unguard_formula(guard_formula(text)) == text
        assert not guard_formula(text).lstrip().startswith(tuple("=+-@"))


def test_an_export_reads_back_unchanged(table):
    ids = ["=1+1", "'=1+1", "''@a", "'Til Dawn", "'", "-5", 'a "b", c', "a\nb"]
    out = io.StringIO()
    csv.writer(out).writerows([("user", "item"), *((guard_formula(each),) * 2 for each in ids)])
    assert pairs(table(out.getvalue())) == [(each, each) for each in ids]
