import numpy as np
import pytest
from tastebridge_example import Balanced, ImplicitAls, LeaveOneOut, Nnls, Procrustes

from tastebridge.core import Context, check_component


@pytest.mark.parametrize("component", [ImplicitAls, Balanced, Procrustes, Nnls, LeaveOneOut])
def test_it_keeps_the_contract_of_its_stage(component):
    check_component(component)


def test_procrustes_finds_a_planted_rotation():
    generator = np.random.default_rng(0)
    source, rotation = generator.normal(size=(50, 4)), np.linalg.qr(generator.normal(size=(4, 4)))[0]
    target = 2 * source @ rotation + 1
    mapper = Procrustes()
    mapper.fit(source[:30], target[:30], Context())
    np.testing.assert_allclose(mapper.map(source[30:]), target[30:], atol=1e-9)
