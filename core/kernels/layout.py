"""Memory laid out for `lanes`."""

import numpy as np

from tastebridge.core.base.arrays import Floats

LANES = 16


def padded(matrix: Floats, least_width: int = 0) -> Floats:
    """A float32 copy whose rows are whole, aligned cache lines, filled up with zeros."""
    rows, columns = matrix.shape
    width = -(-max(columns, least_width) // LANES) * LANES
    memory = np.zeros(rows * width + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    result = memory[start : start + rows * width].reshape(rows, width)
    result[:, :columns] = matrix
    return result
