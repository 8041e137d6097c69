import numpy as np
import pytest
from scipy import sparse

from tastebridge.core import TastebridgeError
from tastebridge.core.base.catalog import Catalog, installed_catalog
from tastebridge.core.base.packing import fingerprint, pack, unpack


def round_trip(value):
    return unpack(pack(value), installed_catalog())


def test_plain_values_keep_their_types():
    value = {"array": [1, 2.5, None, True], "list": ("007", ["é", "NA"], []), "record": {"dict": float("inf")}}
    assert round_trip(value) == value


def test_arrays_keep_their_type_and_shape_and_are_stored_once():
    strided = np.arange(12, dtype=np.float32).reshape(3, 4).T
    arrays = [strided, np.zeros((0, 3), np.int8), np.array(True), strided]
    assert len(pack(arrays).arrays) == 3
    for before, after in zip(arrays, round_trip(arrays), strict=True):
        np.testing.assert_array_equal(after, before, strict=True)


def test_a_sparse_matrix():
    matrix = sparse.coo_array(([2.0, 3.0], ([0, 2], [1, 1])), shape=(4, 2))
    assert round_trip(matrix).toarray().tolist() == matrix.toarray().tolist()


@pytest.mark.parametrize("value", [object(), {1: 2}, {3}, np.array([print]), print])
def test_what_would_need_pickle_is_refused(value):
    with pytest.raises(TastebridgeError, match="cannot store"):
        pack(value)


def test_a_component_keeps_its_settings_and_public_state():
    mapper = installed_catalog().find("mapper", "mlp")(epochs=7)
    mapper.kept, mapper._scratch = [1], object()
    restored = round_trip(mapper)
    assert (type(restored), restored.config.epochs, restored.state()) == (type(mapper), 7, {"kept": [1]})
    with pytest.raises(TastebridgeError, match="needs the mapper 'mlp'"):
        unpack(pack(mapper), Catalog(disable=["mappers"]))


def test_a_fingerprint_tells_values_types_and_shapes_apart():
    zeros = [np.zeros(4, np.int32), np.zeros(4, np.float32), np.zeros((2, 2), np.int32), np.eye(2, dtype=np.int32)]
    assert len(set(map(fingerprint, zeros))) == 4
    assert fingerprint(zeros[0]) == fingerprint(zeros[0].copy())
