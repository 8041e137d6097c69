"""Ratings made straight from arrays, for tests of numerics."""

import numpy as np

from tastebridge.core import Ratings


def ratings_of(matrix, **fields):
    """From a dense matrix with NaN where there is no rating."""
    users, items = np.nonzero(~np.isnan(matrix))
    return Ratings.from_rows(users, items, matrix.shape, matrix[users, items], **fields)


def sparse_of(matrix):
    ratings = ratings_of(matrix)
    return ratings.sparse(ratings.values)


def dense(entries, blank=0.0):
    """Of ratings or a sparse matrix."""
    entries = entries.sparse(entries.values) if isinstance(entries, Ratings) else entries
    matrix = np.full(entries.shape, blank)
    matrix[entries.rows, entries.columns] = entries.values
    return matrix


def random_matrix(shape, density, seed=0):
    """Values between 1 and 5, so that no two are equal."""
    generator = np.random.default_rng(seed)
    return np.where(generator.random(shape) < density, generator.uniform(1, 5, shape), np.nan)


def low_rank(users, items, density, noise=0.1, seed=0):
    """Noisy ratings from biases and three factors, and the whole matrix without noise."""
    generator = np.random.default_rng(seed)
    truth = 0.5 * generator.normal(size=(users, 3)) @ generator.normal(size=(3, items))
    truth += 3 + generator.normal(0, 0.3, (users, 1)) + generator.normal(0, 0.3, items)
    seen = generator.random(truth.shape) < density
    return ratings_of(np.where(seen, truth + generator.normal(0, noise, truth.shape), np.nan)), truth


def rmse(first, second):
    return float(np.sqrt(np.mean(np.square(np.subtract(first, second)))))


def slopes(loss, array, step=1e-5):
    """The gradient of `loss()` with respect to `array`, by central differences."""
    found = np.zeros(array.shape)
    for place in np.ndindex(array.shape):
        kept = array[place]
        array[place] = kept + step
        higher = loss()
        array[place] = kept - step
        found[place], array[place] = (higher - loss()) / (2 * step), kept
    return found
