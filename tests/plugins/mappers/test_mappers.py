import numpy as np
import pytest
from helpers.matrices import rmse, slopes

from tastebridge.core import Context
from tastebridge.plugins.mappers.linear import Linear
from tastebridge.plugins.mappers.mlp import Mlp, forward, gradients

SOURCE = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
MATRIX = np.random.default_rng(1).normal(size=(4, 6))


def mapped(mapper, target):
    mapper.fit(SOURCE[:500], target[:500].astype(np.float32), Context())
    return mapper.map(SOURCE[500:])


def test_linear_is_ridge_regression():
    target, known = SOURCE @ MATRIX, SOURCE[:500].astype(float)
    ridge = np.linalg.solve(known.T @ known + 50 * np.eye(4), known.T @ target[:500])
    assert mapped(Linear(regularization=50, intercept=False), target) == pytest.approx(SOURCE[500:] @ ridge, abs=1e-4)


def test_linear_shrinks_noise_and_keeps_signal():
    target = np.column_stack([SOURCE @ MATRIX[:, 0] + 2, np.random.default_rng(2).normal(size=600)])
    found = mapped(Linear(), target)
    assert rmse(found[:, 0], target[500:, 0]) < 0.01
    assert found[:, 1].std() < 0.1


def test_the_mlp_learns_a_map_that_is_not_linear():
    target = np.tanh(2 * SOURCE @ MATRIX[:, :3])
    assert rmse(mapped(Mlp(), target), target[500:]) < 0.6 * rmse(mapped(Linear(), target), target[500:])


def test_the_mlp_beats_the_mean_on_wide_noisy_vectors():
    generator = np.random.default_rng(0)
    tastes = generator.normal(size=(2300, 4))
    source, target = (
        (tastes @ generator.normal(size=(4, 64)) / 5 + generator.normal(size=(2300, 64))).astype(np.float32)
        for _ in range(2)
    )
    mapper = Mlp()
    mapper.fit(source[:300], target[:300], Context())
    assert rmse(mapper.map(source[300:]), target[300:]) < rmse(target[:300].mean(axis=0), target[300:])
    assert min(mapper.curve) < 0.99 * mapper.curve[0]


def test_the_mlp_gradients_match_finite_differences():
    generator = np.random.default_rng(0)
    layers = [generator.normal(size=shape) for shape in ((4, 5), 5, (5, 6), 6)]
    inputs, targets = SOURCE[:7].astype(float), generator.normal(size=(7, 6))
    for layer, gradient in zip(layers, gradients(layers, inputs, targets), strict=True):
        assert gradient == pytest.approx(
            slopes(lambda: np.square(forward(layers, inputs)[1] - targets).sum() / 2, layer), abs=1e-5
        )
