"""Names for the array types that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def for_kernel(array: Array, dtype: type[np.generic]) -> Array:
    """The array as kernels take it: contiguous and writable, since numba compiles again for any other kind."""
    contiguous = np.ascontiguousarray(array, dtype)
    return contiguous if contiguous.flags.writeable else contiguous.copy()
