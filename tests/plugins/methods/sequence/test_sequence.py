"""The pooled sequence model."""

from itertools import pairwise

import numpy as np
import pytest
from helpers.matrices import slopes

from tastebridge import core
from tastebridge.core.kernels import SparseMatrix, starts_of
from tastebridge.plugins.methods.sequence import training
from tastebridge.plugins.methods.sequence.gradients import gradients


def plain_loss(vectors, positions, items, examples, negatives, mask):
    def unit(rows):
        return rows / np.linalg.norm(rows, axis=-1, keepdims=True)

    as_next, loss = unit(sum(np.split(vectors, 2))), 0
    for example, end in examples:
        history = items[example + 1 : end][: len(positions)]
        user = unit(positions[: len(history)] @ (vectors[history] * mask))
        logits = 10 * as_next[[items[example], *negatives]] @ user
        loss += np.log(np.exp(logits).sum()) - logits[0]
    return loss


@pytest.mark.parametrize("lengths", [[4], [12, 1, 2, 3]])
def test_the_loss_and_its_gradients_match_a_plain_version(lengths):
    generator, mask = np.random.default_rng(0), np.tile(np.float32([1, 1, 0, 1]), (1, 4))
    vectors, positions = generator.standard_normal((12, 16)), np.array([1, 0.5, 0.2])
    items, negatives = (generator.integers(6, size=size, dtype=np.int32) for size in (sum(lengths), 16))
    sequences = SparseMatrix(starts_of(np.array(lengths)), items, 6, np.ones(len(items), np.float32))
    examples = [(entry, end) for start, end in pairwise(sequences.starts) for entry in range(start, end - 1)]
    inputs = np.float32(vectors), np.float32(positions), items, training._runs(sequences, 3), negatives, mask, 7
    rows, by_row, by_position, loss = gradients(*inputs)
    by_vector = np.zeros_like(vectors)
    np.add.at(by_vector, rows, by_row)
    by_vector[:6] += by_vector[6:]

    def expected():
        return plain_loss(vectors, positions, items, examples, negatives, mask[0])

    assert loss == pytest.approx(expected(), rel=1e-4)
    assert by_vector == pytest.approx(slopes(expected, vectors, 1e-6), abs=2e-3)
    assert by_position == pytest.approx(slopes(expected, positions, 1e-6), abs=2e-3)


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
