"""Exact minima of quadratic forms over weights that are non-negative and sum to one."""

from collections.abc import Callable

import numpy as np

from tastebridge.core import Floats

_MOST_PIVOTS = 1000
_MOST_STEPS = 30


def minimise(forms: Floats) -> Floats:
    """For each positive semi-definite A, the w with the least w'Aw. Of several, the most even.

    That w is x / sum(x), where x >= 0 and Ax >= 1 with one of the two tight in each place. Murty's rule, which
    switches the first place at fault, finds x in finitely many steps.
    """
    size = forms.shape[1]
    forms = forms / (np.trace(forms, axis1=1, axis2=2)[:, None, None] + 1e-30) + 1e-9 * np.eye(size)
    solutions, free, open_ = np.ones(forms.shape[:2]), np.ones(forms.shape[:2], bool), np.arange(len(forms))
    for _ in range(_MOST_PIVOTS):
        if not len(open_):
            break
        used, form = free[open_], forms[open_]
        found = np.linalg.solve(
            np.where(used[:, :, None] & used[:, None, :], form, np.eye(size)), 1.0 * used[..., None]
        )
        solutions[open_] = found[..., 0]
        faults = np.where(used, found[..., 0] < 0, (form @ found)[..., 0] < 1 - 1e-6)
        open_, faults = open_[faults.any(axis=1)], faults[faults.any(axis=1)]
        free[open_, faults.argmax(axis=1)] ^= True
    solutions = np.maximum(solutions, 0)
    weights: Floats = solutions / solutions.sum(axis=1, keepdims=True)
    return weights


def descend(start: Floats, quadratic: Callable[[Floats], Floats], errors: Callable[[Floats], Floats]) -> Floats:
    """Gauss-Newton, for errors that are quadratic only nearby. A row whose step fails halves its stride."""
    weights, best, strides = start.copy(), errors(start), np.ones((len(start), 1))
    for _ in range(_MOST_STEPS):
        steps = strides * (minimise(quadratic(weights)) - weights)
        if np.abs(steps).max(initial=0) < 1e-4:
            break
        better = (tried := errors(weights + steps)) < best
        weights[better] += steps[better]
        best[better] = tried[better]
        strides[~better] /= 2
    return weights
