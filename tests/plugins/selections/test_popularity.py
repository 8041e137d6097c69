import numpy as np

from tastebridge.core import Context
from tastebridge.plugins.selections.popularity import Popularity


def kept(**settings):
    return np.flatnonzero(
        Popularity(**settings).select(np.array([90, 10, 2, 30]), np.array([1, 10, 2, 4]), Context())
    ).tolist()


def test_the_top_share_is_those_well_known_in_both_domains():
    assert kept(top=0.5) == [1, 3]


def test_minimum_counts_apply_before_the_share():
    assert kept(top=1, min_source=10, min_target=2) == [1, 3]
    assert kept(top=0.5, min_source=20) == [3]
