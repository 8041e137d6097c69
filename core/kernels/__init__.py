"""What fast numerical code is built from. Nothing here imports numba until a kernel runs."""

from tastebridge.core.base.arrays import Array, for_kernel, highest, runs_of, stable_order, starts_of
from tastebridge.core.base.context import spans
from tastebridge.core.base.memory import require_memory
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.deferred import lanes
from tastebridge.core.kernels.dense import add_row, multiply, prefetch_row
from tastebridge.core.kernels.gaussian import row_posteriors
from tastebridge.core.kernels.layout import LANES, padded
from tastebridge.core.kernels.random import random_below, random_bits
from tastebridge.core.kernels.sparse import SparseMatrix

__all__ = [
    "LANES",
    "Array",
    "SparseMatrix",
    "add_row",
    "added_field",
    "for_kernel",
    "highest",
    "inline_kernel",
    "kernel",
    "lanes",
    "multiply",
    "padded",
    "prefetch_row",
    "random_below",
    "random_bits",
    "require_memory",
    "row_posteriors",
    "runs_of",
    "spans",
    "stable_order",
    "starts_of",
    "storable",
]
