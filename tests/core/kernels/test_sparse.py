"""The sparse matrix type against numpy."""

import numpy as np
import pytest
from helpers.matrices import dense, random_matrix, sparse_of

from tastebridge.core.kernels import SparseMatrix, highest

A, B = (sparse_of(random_matrix((9, 7), 0.3, seed=seed)) for seed in (0, 1))
ROWS, KEPT = np.array([8, 0, 0, 3]), np.arange(7) % 3 > 0
CASES = {
    "transposed": (A.transposed(), dense(A).T),
    "rows": (A.take_rows(ROWS), dense(A)[ROWS]),
    "columns": (A.take_columns(KEPT), dense(A)[:, KEPT]),
    "stacked": (SparseMatrix.stacked([A, B]), np.vstack([dense(A), dense(B)])),
    "side by side": (SparseMatrix.side_by_side([A, B]), np.hstack([dense(A), dense(B)])),
    "product": (A @ B.transposed(), dense(A) @ dense(B).T),
    "over row sums": (A.over_row_sums(0.5), dense(A) / np.sqrt(dense(A).sum(axis=1, keepdims=True) + 1e-9)),
}


@pytest.mark.parametrize("case", CASES)
def test_an_operation(case):
    found, expected = CASES[case]
    assert dense(found) == pytest.approx(expected, rel=1e-5)
    assert found.row_sums() == pytest.approx(expected.sum(axis=1), rel=1e-5)
    assert found.column_sums() == pytest.approx(expected.sum(axis=0), rel=1e-5)


def test_sums_of_rows_and_columns_with_empty_ones_among_many_entries():
    generator = np.random.default_rng(0)
    rows, columns = 2 * generator.integers(5, size=(2, 150_000)) + 1
    matrix = SparseMatrix.of_entries(rows, columns, values := generator.random(len(rows), np.float32), (12, 12))
    np.testing.assert_allclose(matrix.row_sums(), np.bincount(rows, values, 12), rtol=1e-6)
    np.testing.assert_allclose(matrix.column_sums(), np.bincount(columns, values, 12), rtol=1e-6)


@pytest.mark.parametrize("count", [1, 7, 40])
def test_the_highest_scores_are_those_of_a_stable_sort(count):
    scores = np.random.default_rng(0).integers(5, size=40)
    assert sorted(highest(scores, count)) == sorted(np.argsort(-scores, kind="stable")[:count])
