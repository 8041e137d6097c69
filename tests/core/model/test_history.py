"""Fold-in and explanations, as users meet them."""

import functools

import numpy as np
import pytest
from helpers import columns, cross_domain, write_csv

from tastebridge import core

KINDS = {"sci-fi": "synthwave", "horror": "metal", "romance": "soul"}


@functools.cache
def demo(name="auto"):
    settings = {"method": "emcdr", "latent_model": "bpr"} if name == "bpr" else {"method": name}
    return core.fit("demo:music", "demo:books", **settings)


def books(genre, count=3):
    return [name for name in demo("bias").labels.sources[0].names if genre in name][:count]


@pytest.mark.parametrize("method", ["auto", "graph", "bpr"])
def test_three_source_ratings_give_a_stranger_a_personal_list(method):
    lists = {
        music: demo(method).with_rated([(None, book, 5) for book in books(genre)]).recommend(n=5)
        for genre, music in KINDS.items()
    }
    assert {basis for found in lists.values() for basis in found["basis"]} == {"cold"}
    assert sum(music in item for music, found in lists.items() for item in found["item"]) >= 10


@pytest.mark.parametrize("count", [3, 20])
def test_the_reasons_are_the_ratings_behind_that_item(count):
    model = demo().with_rated([(None, book, 5) for genre in ("sci-fi", "horror") for book in books(genre, count)])
    for genre in ("sci-fi", "horror"):
        album = next(name for name in model.labels.items.names if KINDS[genre] in name)
        (because,) = model.predict([("new", album)], explain=True)["because"]
        assert [genre in reason for reason in because.split("; ")] == [True] * 3


def test_the_first_reason_is_the_rating_whose_loss_costs_most():
    history = [
        (None, book, stars) for book, stars in zip(books("sci-fi", 1) + books("crime", 2), (5, 3, 3), strict=True)
    ]
    album = next(name for name in demo().labels.items.names if "synthwave" in name)
    without = [
        demo().with_rated([row for row in history if row != left]).predict([("new", album)])["score"]
        for left in history
    ]
    (because,) = demo().with_rated(history).predict([("new", album)], explain=True)["because"]
    assert because.split("; ")[0] == history[without.index(min(without))][1]


def test_what_a_newcomer_has_rated_is_not_recommended():
    albums = demo().labels.items.names
    found = demo().with_rated([("target", album, 4) for album in albums[2:]]).recommend()
    assert sorted(found["item"]) == albums[:2]
    assert set(found["basis"]) == {"warm"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("shelf", "Amber Engine (horror)", 5), "unknown domain"),
        ((None, "Amber Engine (horror)", 9), "outside the source's scale"),
    ],
)
def test_a_bad_history_names_its_fault(row, message):
    with pytest.raises(core.TastebridgeError, match=message):
        demo().with_rated([row])


def test_an_id_in_both_catalogues_needs_its_domain(cli):
    planted = cross_domain()
    source, target = (
        [(user, item[1:], rating) for user, item, rating in rows] for rows in (planted.source, planted.target)
    )
    cli("fit", "m", "--target", write_csv("t.csv", target), "--source", write_csv("s.csv", source), "--method", "joint")
    history = write_csv("h.csv", [("1", 5), ("2", 1)], ("item", "rating"))
    assert "domain" in cli.error("recommend", "m", "--history", history)
    as_source, as_target = (
        cli.rows("recommend", "m", "--history", history, "--domain", domain, "-n", 99)
        for domain in ("source", "target")
    )
    assert (len(as_source), len(as_target)) == (40, 38)
    assert (
        cli.rows(
            "recommend",
            "m",
            "--history",
            write_csv("d.csv", [("1", 5, "Source"), ("2", 1, "source")], ("item", "rating", "domain")),
            "-n",
            99,
        )
        == as_source
    )


def test_new_items_from_the_command_line(cli):
    planted = cross_domain(shared="items")
    cli("fit", "m", *planted.write(), "--method", "joint")
    new = write_csv(
        "new.csv", [(user, f"copy of {film}", stars) for user, film, stars in planted.source if film in planted.cold]
    )
    found = cli.rows("recommend", "m", "--user", "t0", "--new-items", new, "-n", 99)
    originals = cli.rows(
        "predict", "m", write_csv("pairs.csv", [("t0", row["item"].removeprefix("copy of ")) for row in found])
    )
    assert len(found) == len(planted.cold)
    assert [row["rating"] for row in found] == pytest.approx([row["rating"] for row in originals], abs=0.3)


def test_with_shared_items_a_history_from_the_other_site_is_put_on_the_targets_scale():
    planted = cross_domain(shared="items")
    source = [(user, item, 20 * rating) for user, item, rating in planted.source]
    model = core.fit(columns(planted.target), columns(source), shared="items", method="bias")
    keen, cool = (
        model.with_rated([("source", f"u{item}", rating) for item in range(30, 60)]).recommend(n=1)["rating"][0]
        for rating in (100, 20)
    )
    assert 1 <= cool < keen - 1 <= 4


def test_a_method_without_fold_in_or_intervals_says_so(caplog, monkeypatch):
    monkeypatch.setattr(type(demo("popular").predictor.method), "fold_in", core.Method.fold_in)
    with pytest.raises(core.UnsupportedError, match="cannot work from a new history"):
        demo("popular").with_rated([(None, books("crime")[0], 5)])
    with pytest.raises(core.UnsupportedError, match="no intervals"):
        demo("bias").predict([("Ben Abe", demo().labels.items.names[0])], interval=0.8)
    assert demo("popular").recommend("Ben Abe", 1, explain=True)["because"] == [""]
    assert "`because` is blank" in caplog.text


def test_a_historys_source_ids_go_through_the_links():
    planted = cross_domain(shared="items")
    source = [(user, f"u{119 - int(item[1:])}", stars) for user, item, stars in planted.source]
    links = {"data": {"source": [f"u{119 - row}" for row in range(110)], "target": [f"u{row}" for row in range(110)]}}
    model = core.fit(columns(planted.target), columns(source) | {"links": links}, shared="items", method="bias")
    listed = model.with_rated([("source", "u89", 5), ("source", "u0", 5)]).recommend(n=999)["item"]
    assert set(model.labels.items.names) - set(listed) == {"u30", "source:u0"}


def test_a_new_item_of_a_source_is_not_recommended_in_the_target():
    with pytest.raises(core.TastebridgeError, match="share users"):
        demo("bias").with_history([("Ben Abe", "a book", 5)], side="items", domain="source")


def test_with_a_tiny_overlap_new_items_are_still_in_a_sensible_order():
    planted = cross_domain(30, cold=10, shared="items")
    model = core.fit(**planted.spec())
    new = [(f"s{user}", film, 3) for film, count in (("a rare film", 1), ("popular", 30)) for user in range(count)]
    assert model.with_history(new, side="items").recommend("t0")["item"][0] == "popular"


def test_malformed_rows_and_sides_are_refused():
    with pytest.raises(core.TastebridgeError, match="domain or None"):
        demo("bias").with_rated([("Amber Engine (horror)", 5)])
    with pytest.raises(core.TastebridgeError, match="did you mean 'items'"):
        demo("bias").with_history([("Ben Abe", "x", 5)], side="item")


@pytest.mark.parametrize("count", [1, 3])
def test_a_history_of_dislikes_does_not_bring_more_of_the_same(count):
    found = demo().with_rated([(None, book, 1) for book in books("horror", count)]).recommend()
    assert not [item for item in found["item"] if "metal" in item]


def test_a_newcomers_count_may_be_larger_than_any_in_training():
    generator = np.random.default_rng(0)
    plays = [(f"u{row // 10}", f"i{row * 7 % 43}", 1 + int(20 * generator.pareto(1))) for row in range(600)]
    model, most = core.fit(columns(plays), method="bias"), max(count for *_, count in plays)
    assert model.with_rated([(None, "i1", 10 * most)]).recommend() == model.with_rated([(None, "i1", most)]).recommend()
    with pytest.raises(core.TastebridgeError, match="outside"):
        model.with_rated([(None, "i1", -3)])
