import random
from collections import Counter

import pytest
from helpers import loaded, write_csv

from tastebridge.core import RatingsFile, TastebridgeError
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec


def rows_of(ratings, users, items):
    columns = (ratings.users.tolist(), ratings.items.tolist(), ratings.values.tolist())
    return {(users.names[user], items.names[item], value) for user, item, value in zip(*columns, strict=True)}


def test_shared_users_have_one_numbering_and_items_one_per_domain():
    target, books, films = (
        [("b", "1", 4), ("c", "2", 5)],
        [("a", "1", 1), ("b", "9", 2)],
        [("c", "1", 3), ("d", "1", 3)],
    )
    data, labels = loaded(target=target, source=[books, films])
    assert labels.users.names == ["a", "b", "c", "d"]
    assert rows_of(data.target, labels.users, labels.items) == set(target)
    assert [rows_of(data.sources[k], labels.users, labels.sources[k]) for k in (0, 1)] == [set(books), set(films)]
    assert (data.in_target.tolist(), data.in_source.all()) == ([False, True, True, False], True)


def test_links_align_ids_and_an_unlinked_id_is_another_item():
    source = {
        "data": [("u", "1", 1), ("u", "2", 2), ("u", "3", 3)],
        "links": {"data": {"source": ["1", "3"], "target": ["2", "0114709"]}},
        "titles": {"data": [("1", "From the source"), ("3", "Toy Story"), ("8", "Never rated")]},
    }
    target = {"data": [("u", "2", 5)], "titles": {"data": [("2", "Heat")]}}
    data, labels = loaded(target=target, source=source, shared="items")
    assert rows_of(data.sources[0], labels.sources[0], labels.items) == {
        ("u", "2", 1),
        ("u", "source:2", 2),
        ("u", "0114709", 3),
    }
    assert [labels.items.title(row) for row in range(3)] == ["Toy Story", "Heat", "source:2"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([("1000.0", "x", 1)], r"a trailing \.0, such as '1000\.0' and '1000'"),
        ([("x", "1000", 1)], "source 1 has 1 of them as items: are its user and item columns swapped"),
        ([("x", "film", 1)], "set shared to items"),
        ([("x", "y", 1)], "give a link file"),
    ],
)
def test_no_overlap_names_its_likely_cause(source, message):
    with pytest.raises(TastebridgeError, match=f"have no users in common.*{message}"):
        loaded(target=[("1000", "film", 4)], source=[source])


def test_ids_that_nearly_match_and_a_likely_code_are_warned_of_but_kept(caplog):
    target = [("Ann", "i", 1), ("bo", "i", 3), ("cy", "i", 5), ("cy", "I", 99)]
    data, labels = loaded(target=target, source=[[("ann", "s", 1), ("bo", "s", 2)]])
    assert (len(labels.users), data.target.values.max()) == (4, 99)
    assert "such as 'ann' and 'Ann'" in caplog.text
    assert "such as 'I' and 'i'" in caplog.text
    assert "The rating is 99 in 1 of the rows" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"links": "links.csv"}, "links belong to a source"), ({"titles": [("7", "Up")]}, "no title for any item")],
)
def test_a_setting_that_could_have_no_effect_is_refused(settings, message):
    with pytest.raises(TastebridgeError, match=message):
        loaded(target={"data": [("u", "i", 1)], **settings})


def test_held_out_files_join_the_target_and_never_replace_a_training_row():
    train = write_csv("train.csv", [("a", "x", 1), ("b", "x", 2), ("a", "y", 3), ("b", "y", 4), ("c", "x", 5)])
    test = RatingsFile(path=write_csv("test.csv", [("a", "x", 5), ("a", "z", 2), ("c", "y", 1)]))
    data, _ = load_dataset(DatasetSpec(target=train), [test])
    assert data.target.values.tolist() == [1, 3, 2, 2, 4, 5, 1]
    assert data.target.parts.tolist() == [0, 0, 1, 0, 0, 0, 1]
    # The held-out row does not lift c to two ratings.
    data, labels = load_dataset(DatasetSpec(target=train, min_ratings=2), [test])
    assert (labels.users.names, data.target.parts.tolist()) == (["a", "b"], [0, 0, 1, 0, 0])


@pytest.mark.parametrize("seed", range(4))
def test_min_ratings_equals_dropping_one_round_at_a_time(seed):
    generator = random.Random(seed)
    rows = [(f"u{generator.randrange(40)}", f"i{generator.randrange(40)}", 1) for _ in range(180)]
    kept, before = set(rows), None
    while kept != before:
        counts, before = Counter(name for row in kept for name in row[:2]), kept
        kept = {row for row in kept if min(counts[row[0]], counts[row[1]]) >= 3}
    data, labels = loaded(target=rows, min_ratings=3)
    assert rows_of(data.target, labels.users, labels.items) == kept
    assert {*labels.users.names, *labels.items.names} == set(counts)
    with pytest.raises(TastebridgeError, match="min_ratings of 30 leaves no user"):
        loaded(target=rows, min_ratings=30)
