"""Reasons, vectors and similar items for the users and items that have only attributes."""

import numpy as np
import pytest
from helpers.shop import GENRES, genre_of, shop

from tastebridge import core
from tastebridge.core.model.wording import by_attributes


@pytest.fixture(scope="module")
def model():
    """The albums from t160 on, and the users from u400 on, have no events. A user's club tells their genre."""
    target = shop(users=400, width=160)["target"]
    albums = {"item": [f"t{k}" for k in range(168)], "genre": [*GENRES] * 42, "format": ["disc"] * 168}
    albums["title"] = [f"{genre} hits {k}" for k, genre in enumerate(albums["genre"])]  # No reason names its words.
    users = {"user": [f"u{k}" for k in range(404)], "club": [f"{genre} club" for genre in GENRES] * 101}
    return core.fit(target | {"item_attributes": {"data": albums}, "user_attributes": {"data": users}})


def attribute_reasons(model, user, item):
    (row,) = model.predict([(user, item)], explain=True)
    return [(reason["text"], reason["attributes"]) for reason in row["reasons"] if reason["kind"] == "attribute"]


def test_a_new_item_is_explained_by_the_values_that_the_user_favours(model):
    assert attribute_reasons(model, "u1", "t161") == [("you like genre: folk", ["genre: folk"])]
    assert attribute_reasons(model, "u1", "t162") == attribute_reasons(model, "nobody", "t161") == []


def test_two_values_of_one_attribute_name_it_once():
    assert by_attributes("items", ["genre: folk", "genre: soul"]) == "you like genre: folk and soul"
    assert by_attributes("items", ["genre: folk", "format: disc"]) == "you like genre: folk and format: disc"


def test_a_new_user_is_explained_by_their_own_values(model):
    assert set(model.recommend("u402", explain=True)["because"]) == {"liked by users with club: rock club"}
    assert attribute_reasons(model, "u402", "t0") == []


def test_a_new_item_has_similar_items_and_an_audience(model):
    assert (
        {*map(genre_of, model.similar("t163")["item"])} == {*map(genre_of, model.audience("t163")["user"])} == {"soul"}
    )


def test_newcomers_have_vectors_near_their_genres(model):
    items, users = model.vectors().to_pydict(), model.vectors("users").to_pydict()
    assert (len(items["item"]), len(users["user"])) == (168, 404)
    for name, vector in (
        ("t163", items["vector"][items["item"].index("t163")]),
        ("u401", users["vector"][users["user"].index("u401")]),
    ):
        nearest = np.argsort(-np.dot(items["vector"], vector))[:10]
        assert {genre_of(items["item"][row]) for row in nearest} == {genre_of(name)}
