import numpy as np
import pytest

from tastebridge.core.kernels import stable_order


# With the larger limit, two keys and a position do not fit in one number.
@pytest.mark.parametrize("limit", [5, 2**31 - 1])
@pytest.mark.parametrize("count", [0, 1, 256, 1000])
def test_the_order_is_that_of_a_stable_sort(limit, count):
    first, second = np.random.default_rng(0).choice([0, 1, limit - 1, limit], (2, count)).astype(np.int32)
    assert np.array_equal(stable_order(first), np.argsort(first, kind="stable"))
    assert np.array_equal(stable_order(first, then=second), np.lexsort((second, first)))
