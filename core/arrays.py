"""Names for the array types that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
