"""Exact minima of quadratic forms over weights that are non-negative and sum to one."""

from collections.abc import Callable

import numpy as np

from tastebridge.core import Floats

_MOST_PIVOTS = 1000
_MOST_STEPS = 30


def minimise(forms: Floats) -> Floats:
    """For each positive semi-definite A, the w with the least w'Aw. Of several, the most even.

    That w is x / sum(x), where x >= 0 and Ax >= 1 with one of the two tight in each place. Murty's rule, which
    switches the first violated condition, finds x in finitely many steps.
    """
    size = forms.shape[1]
    forms = forms / (np.trace(forms, axis1=1, axis2=2)[:, None, None] + 1e-30) + 1e-9 * np.eye(size)
    solutions, free, unsolved = np.ones(forms.shape[:2]), np.ones(forms.shape[:2], bool), np.arange(len(forms))
    for _ in range(_MOST_PIVOTS):
        if not len(unsolved):
            break
        used, form = free[unsolved], forms[unsolved]
        found = np.linalg.solve(
            np.where(used[:, :, None] & used[:, None, :], form, np.eye(size)), 1.0 * used[..., None]
        )
        solutions[unsolved] = found[..., 0]
        violated = np.where(used, found[..., 0] < 0, (form @ found)[..., 0] < 1 - 1e-6)
        unsolved, violated = unsolved[violated.any(axis=1)], violated[violated.any(axis=1)]
        free[unsolved, violated.argmax(axis=1)] ^= True
    solutions = np.maximum(solutions, 0)
    weights: Floats = solutions / solutions.sum(axis=1, keepdims=True)
    return weights


def descend(start: Floats, quadratic: Callable[[Floats], Floats], errors: Callable[[Floats], Floats]) -> Floats:
    """Gauss-Newton, for errors that are quadratic only nearby. A row whose step fails halves its step."""
    weights, best, step_sizes = start.copy(), errors(start), np.ones((len(start), 1))
    for _ in range(_MOST_STEPS):
        steps = step_sizes * (minimise(quadratic(weights)) - weights)
        if np.abs(steps).max(initial=0) < 1e-4:
            break
        better = (tried := errors(weights + steps)) < best
        weights[better] += steps[better]
        best[better] = tried[better]
        step_sizes[~better] /= 2
    return weights
