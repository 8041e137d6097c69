"""Products of small dense matrices."""

import numpy as np
import pytest

from tastebridge.core.kernels import multiply


@pytest.mark.parametrize("kind", [np.float32, np.int8])
@pytest.mark.parametrize(("height", "width"), [(1, 16), (5, 37), (6, 8), (6, 32), (7, 48), (23, 101)])
def test_a_product_is_numpys_and_a_row_has_the_same_digits_alone(kind, height, width):
    generator = np.random.default_rng(0)
    left, right = (
        generator.standard_normal((height, 9), np.float32),
        generator.uniform(-99, 99, (9, width)).astype(kind),
    )
    product, of_transposed, alone = (np.full((rows, width), np.nan, np.float32) for rows in (height, height, 1))
    multiply(left, right, product, False)
    multiply(left.T.copy(), right, of_transposed, True)
    multiply(left[-1:], right, alone, False)
    assert product == pytest.approx(left.astype(float) @ right, abs=1e-3)
    assert (of_transposed == product).all() and (alone == product[-1]).all()
