"""Counter-based random numbers: a draw depends on its key alone, never on which thread asks or when."""

from typing import Any

import numpy as np

from tastebridge.core.kernels.compiler import inline_kernel


@inline_kernel
def random_bits(seed: Any, counter: Any) -> Any:
    """64 random bits: the `counter`th output of the SplitMix64 generator started at `seed`."""
    bits = np.uint64(seed) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline_kernel
def random_below(seed: Any, counter: Any, limit: Any) -> Any:
    """An integer from 0 up to `limit`, which is at most 2**32."""
    return np.int64(((random_bits(seed, counter) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))
