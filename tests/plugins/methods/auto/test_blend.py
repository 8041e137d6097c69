"""The blend and its training, against plain versions and planted answers."""

import numpy as np
import pytest
from helpers.matrices import slopes

from tastebridge.core import Context
from tastebridge.core.scoring import Events
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.examples import Examples, chosen_slots
from tastebridge.plugins.methods.auto.hidden_fit import hidden_gradients, with_hidden_units
from tastebridge.plugins.methods.auto.linear_fit import LinearFit
from tastebridge.plugins.methods.shared.pairs import Pairs

SLOTS, NO_FLOORS, NONE = 96, np.full(3, -np.inf), np.zeros(3, bool)


def planted(users, true_scores, cold_share=0.0, seed=0):
    """Each user picks one slot, by a softmax of the true scores of three features."""
    generator = np.random.default_rng(seed)
    features = generator.standard_normal((users, SLOTS, 3), np.float32)
    coldness = np.repeat(generator.random((users, 1)) < cold_share, SLOTS, axis=1).astype(np.float32)
    picked = np.argmax(true_scores(features, coldness) + generator.gumbel(size=(users, SLOTS)), axis=1)
    return Examples(features, coldness, np.zeros_like(coldness), np.eye(SLOTS, dtype=np.float32)[picked])


@pytest.mark.parametrize("count", [1, 16, 37])
def test_scores_match_the_formula(count):
    generator = np.random.default_rng(0)
    features, coldness = generator.standard_normal((5, count), np.float32), generator.random(count, np.float32)
    blend = Blend(*(generator.standard_normal(shape, np.float32) for shape in ((2, 5), (8, 5), 8, 8, 2)))
    units = blend.output @ np.maximum(blend.hidden @ features + blend.biases[:, None], 0)
    cold, warm = blend.linear @ features + blend.shares[:, None] * units
    assert blend.scores(features, coldness) == pytest.approx(coldness * cold + (1 - coldness) * warm, abs=1e-4)


def test_the_gradients_match_finite_differences():
    examples, generator = planted(4, lambda features, _: features[..., 0]), np.random.default_rng(1)
    layers = [generator.standard_normal(shape, np.float32) for shape in ((4, 16), 16)]
    base, batch = generator.standard_normal((4, SLOTS), np.float32), np.array([3, 0, 3])
    hidden, output = (layer.astype(float) for layer in layers)

    def loss():
        return examples.losses(base + np.maximum(examples.features @ hidden[:-1] + hidden[-1], 0) @ output)[batch].sum()

    for layer, gradient in zip((hidden, output), hidden_gradients(layers, examples, base, batch), strict=True):
        assert gradient == pytest.approx(slopes(loss, layer, 1e-6), abs=1e-3)


def test_the_linear_fit_finds_planted_weights_and_tells_which_features_help():
    examples = planted(3000, lambda x, cold: np.where(cold, x @ [0, 1.5, 0], x @ [1, -0.5, 0]), cold_share=0.5)
    fit = LinearFit(examples, np.zeros((2, 3)), NO_FLOORS, NONE, Context())
    assert fit.weights() == pytest.approx(np.array([[0, 1.5, 0], [1, -0.5, 0]]), abs=0.12)
    assert fit.gain_from(np.arange(3) == 0) > 5 and fit.gain_from(np.arange(3) == 2) < 2
    floored = LinearFit(examples, np.full((2, 3), 0.5), np.array([-np.inf, 0.25, -np.inf]), NONE, Context())
    assert floored.weights()[1, 1] == 0.25


def test_hidden_units_learn_a_product_but_not_of_an_ignored_feature():
    examples, watched = (planted(1000, lambda x, _: 1.5 * x[..., 0] * x[..., 1], seed=seed) for seed in (0, 1))
    linear, features = Blend.of_linear(np.zeros((2, 3))), watched.features[0].T.copy()
    blend = with_hidden_units(linear, examples, watched, NONE, Context())
    assert np.corrcoef(blend.scores(features, watched.coldness[0]), features[0] * features[1])[0, 1] > 0.9
    blind = with_hidden_units(linear, examples, watched, np.arange(3) == 0, Context())
    assert not blind.hidden[:, 0].any()


def test_slots_stand_for_each_open_item_and_each_pick_once():
    users, width = 400, 1000
    ranked = Pairs.of_matrix(np.arange(users), np.tile(np.arange(200), (users, 1)))
    own = np.array([3, 60, 61, *range(900, 910)], np.int32)
    picks = Events(np.arange(users + 1) * len(own), np.tile(own, users), width).sparse()
    had = Events(np.arange(users + 1) * 100, np.tile(np.arange(500, 600, dtype=np.int32), users), width)
    items, offsets, picked = chosen_slots(ranked, picks, had, np.arange(width, dtype=np.int32), 0)
    assert picked.sum(axis=1) == pytest.approx(len(own)) and np.isin(items[picked > 0], own).all()
    assert np.exp(offsets).sum(axis=1).mean() == pytest.approx(width - 100, rel=0.02)
    assert not np.isin(items[offsets > -1], had.items).any()
