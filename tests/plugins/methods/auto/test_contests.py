"""The loss that weighs the features."""

import numpy as np
import pytest
from helpers.matrices import slopes

from tastebridge.plugins.methods.auto import contests


def test_the_contests_gradient_matches_finite_differences():
    generator = np.random.default_rng(0)
    contest = contests.Contests(*(generator.random(shape) for shape in ((5, 7, 3), (5, 7), (5, 3), 5)))
    point = generator.normal(size=3)
    assert contest.slopes(point)[0] == pytest.approx(
        slopes(lambda: contest.losses(point)[0].sum(), point, 1e-2), abs=1e-3
    )
