"""The pooled sequence model."""

import numpy as np
import pytest
from helpers.matrices import slopes

from tastebridge import core
from tastebridge.plugins.methods.sequence import training


def test_the_gradients_match_finite_differences():
    vectors, positions = np.random.default_rng(0).standard_normal((12, 16), np.float32), np.float32([1, 0.5])
    items, ends, masks = np.array([0, 1, 2, 3, 1], np.int32), np.full(5, 5), np.tile(np.float32([1, 1, 0, 1]), (1, 4))
    parameters = training.Parameters(vectors, positions)
    inputs = np.array([0, 2]), np.array([4, 5], np.int32), items, ends, masks, 7
    found, sums, by_position = training.gradients(parameters, *inputs), np.zeros_like(vectors), np.zeros_like(positions)
    training._spread(vectors, positions, *inputs, found.by_user, found.by_item, sums, by_position)
    for values, gradient in ((vectors, sums), (positions, by_position)):
        expected = slopes(lambda: training.gradients(parameters, *inputs).loss, values, 1e-2)
        assert gradient == pytest.approx(expected, abs=0.02)


def test_it_learns_that_an_album_follows_a_book():
    generator = np.random.default_rng(0)
    pairs = [(f"u{user}", 2 * step, generator.integers(30)) for user in range(600) for step in range(4)]
    books = {"user": [p[0] for p in pairs], "item": [f"book{p[2]}" for p in pairs], "time": [p[1] for p in pairs]}
    albums = books | {"item": [f"album{p[2]}" for p in pairs], "time": [p[1] + 1 for p in pairs]}
    model = core.fit(albums, books, method="sequence")
    firsts = [
        model.with_rated([(None, "book3", None), (None, f"book{last}", None)]).recommend(n=1)["item"]
        for last in range(10, 30)
    ]
    assert firsts == [[f"album{last}"] for last in range(10, 30)]


def test_it_refuses_data_without_an_order():
    with pytest.raises(core.TastebridgeError, match="a time column whose values differ"):
        core.fit({"user": ["a", "b"], "item": ["x", "y"], "time": [5, 5]}, method="sequence")
