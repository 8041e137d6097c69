"""Attributes as a sparse matrix of features, for the rows of a fit and for rows that arrive later."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, starts_of
from tastebridge.core.base.context import spans
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import storable
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.attribute_cells import Kind
from tastebridge.core.data.attributes import BLANK, Attributes
from tastebridge.core.data.reading.roles import is_usual
from tastebridge.core.kernels.sparse import SparseMatrix

KNOTS = 9
MOST_DIMENSIONS = 64
_BLOCK = 1 << 14
"""Vectors are handled this many at a time, and their axes are found from as many."""


@storable
@dataclass(frozen=True, eq=False)
class TermFeatures:
    """TF-IDF of categories, tags or words: (1 + log count) * log(1 + rows / rows that have the term).

    A term that only one row has says nothing of any other, and is left out.
    """

    labels: list[str]
    weights: Floats

    @classmethod
    def fit(cls, table: Attributes, name: str) -> "TermFeatures":
        terms, counts = table.terms(name)
        uses = np.bincount(counts.columns, minlength=len(terms))
        kept = sorted(np.flatnonzero(uses > 1).tolist(), key=terms.__getitem__)
        return cls([terms[term] for term in kept], np.log1p(table.listed.sum() / uses[kept]).astype(np.float32))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.labels)}

    def encode(self, table: Attributes, name: str) -> SparseMatrix:
        terms, counts = table.terms(name)
        places = np.array([self._places.get(term, -1) for term in terms], np.int32)[counts.columns]
        known = replace(counts, columns=places, width=len(self.labels)).take(places >= 0)
        return unit_rows(known.with_values((1 + np.log(known.values)) * self.weights[known.columns]))


@storable
@dataclass(frozen=True, eq=False)
class NumberFeatures:
    """A number is shared between the two quantiles around it, so near numbers are alike and outliers do no harm."""

    labels: list[str]
    knots: Floats

    @classmethod
    def fit(cls, table: Attributes, name: str) -> "NumberFeatures":
        numbers = table.numbers(name)
        filled = np.flatnonzero(~np.isnan(numbers))
        ascending = filled[np.argsort(numbers[filled], kind="stable")]
        rows = ascending[np.linspace(0, len(filled) - 1, KNOTS if len(filled) else 0).astype(int)]
        knots, first = np.unique(numbers[rows], return_index=True)
        return cls([f"about {table.levels[name][code]}" for code in table.codes[name][rows[first]]], knots)

    def encode(self, table: Attributes, name: str) -> SparseMatrix:
        numbers = table.numbers(name)
        filled = ~np.isnan(numbers)
        place = np.interp(numbers[filled], self.knots, np.arange(len(self.knots)))
        columns = (place.astype(np.int32)[:, None] + np.array([0, 1], np.int32)).ravel()
        shares = np.stack([1 - place % 1, place % 1], axis=1).astype(np.float32).ravel()
        return unit_rows(SparseMatrix(starts_of(2 * filled), columns, len(self.knots), shares).take(shares > 0))


@storable
@dataclass(frozen=True, eq=False)
class VectorFeatures:
    """Vectors are centred and projected on their principal axes, of which at most MOST_DIMENSIONS are kept."""

    mean: Floats
    axes: Floats
    """Dimensions x features."""
    labels: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, table: Attributes, name: str) -> "VectorFeatures":
        filled = np.flatnonzero(table.codes[name] != BLANK)
        sample = table.take(filled[:: len(filled) // _BLOCK + 1]).vectors(name).astype(np.float64)
        mean = sample.sum(axis=0) / max(len(sample), 1)
        variances, axes = np.linalg.eigh((sample - mean).T @ (sample - mean))
        kept = np.flatnonzero(variances > 1e-9 * variances.max(initial=0))[::-1][:MOST_DIMENSIONS]
        labels = [f"axis {axis + 1}" for axis in range(len(kept))]
        return cls(mean.astype(np.float32), axes[:, kept].astype(np.float32), labels)

    def encode(self, table: Attributes, name: str) -> SparseMatrix:
        filled, width = table.codes[name] != BLANK, len(self.labels)
        rows = np.flatnonzero(filled)
        projected = np.empty((len(rows), width), np.float32)
        for block in spans(len(rows), _BLOCK):
            vectors = table.take(rows[block]).vectors(name)
            if vectors.shape[1] != len(self.mean):
                raise TastebridgeError(
                    f"the vectors of '{name}' have {counted(vectors.shape[1], 'numbers')}, "
                    f"not the model's {len(self.mean):,}"
                )
            part = (vectors - self.mean) @ self.axes
            projected[block] = part / np.maximum(np.linalg.norm(part, axis=1, keepdims=True), 1e-30)
        columns = np.tile(np.arange(width, dtype=np.int32), len(rows))
        return SparseMatrix(starts_of(width * filled), columns, width, projected.ravel())


ColumnFeatures = TermFeatures | NumberFeatures | VectorFeatures
_FEATURES_OF_KIND: dict[Kind, type[ColumnFeatures]] = {"number": NumberFeatures, "vector": VectorFeatures}


@storable
@dataclass(frozen=True, eq=False)
class AttributeEncoder:
    """Turns a table into rows x features. Every column that a row fills counts alike, and a row has length 1 or 0."""

    columns: dict[str, ColumnFeatures]
    """Those that have any feature, in the order of their features."""

    @classmethod
    def fit(cls, table: Attributes) -> "AttributeEncoder":
        fitted = {name: _FEATURES_OF_KIND.get(table.kind(name), TermFeatures).fit(table, name) for name in table.codes}
        return cls({name: fitted[name] for name in sorted(fitted) if fitted[name].labels})

    @cached_property
    def names(self) -> list[str]:
        """Of the features, such as `genre: jazz` and `year: about 1959`."""
        return [f"{name}: {label}" for name, column in self.columns.items() for label in column.labels]

    @cached_property
    def column_of(self) -> Rows:
        """For each feature, the position of its column in `columns`."""
        return np.repeat(np.arange(len(self.columns)), [len(column.labels) for column in self.columns.values()])

    @cached_property
    def is_dense(self) -> Mask:
        """Which features come from vectors. A row has all of a column's or none, and they may be negative."""
        return np.array([isinstance(column, VectorFeatures) for column in self.columns.values()], bool)[self.column_of]

    def describes(self, row: SparseMatrix) -> Mask:
        """Which entries of one encoded row have a name that is true of it.

        The axes of a vector mean nothing to a reader, and nor does one word of a title. A number is only about the
        nearer of its two quantiles.
        """
        true, places = ~self.is_dense[row.columns], self.column_of[row.columns]
        for place, (name, column) in enumerate(self.columns.items()):
            if is_usual(name, "title"):
                true &= places != place
            elif isinstance(column, NumberFeatures):
                true &= (places != place) | (row.values == row.values[places == place].max(initial=0))
        return true

    def encode(self, table: Attributes) -> SparseMatrix:
        """The table may be another than the fit's: columns that it lacks are blank, and unknown terms are left out."""
        blank = SparseMatrix(np.zeros(len(table.listed) + 1, np.int64), np.zeros(0, np.int32), 0, np.zeros(0, "f4"))
        blocks = [
            column.encode(table, name) if name in table.codes else replace(blank, width=len(column.labels))
            for name, column in self.columns.items()
        ]
        return unit_rows(SparseMatrix.side_by_side(blocks or [blank]))


def unit_rows(matrix: SparseMatrix) -> SparseMatrix:
    lengths = np.sqrt(matrix.with_values(np.square(matrix.values)).row_sums())
    return matrix.with_values(matrix.values / np.maximum(lengths, 1e-30).repeat(matrix.lengths))
