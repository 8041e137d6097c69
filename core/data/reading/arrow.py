"""pyarrow, imported on first use, and the way into and out of its arrays.

pyarrow's own conversions, such as `pa.array` and `to_numpy`, import pandas if it is installed. That takes longer than
reading most files, so these go by the buffers.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Mask, Rows, starts_of
from tastebridge.core.data.reading.ids import as_text
from tastebridge.core.kernels.deferred import DeferredModule

pa: Any = DeferredModule("pyarrow")
pc: Any = DeferredModule("pyarrow.compute")
Cells = Any
"""A `pyarrow.Array`."""


def from_texts(texts: Iterable[str]) -> Cells:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = starts_of(np.fromiter(map(len, encoded), np.int64, len(encoded)))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers).cast(pa.string())


def from_numpy(values: Array) -> Cells:
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(cells: Cells) -> Array:
    """A read-only view of numbers or booleans without nulls."""
    return to_numpy(cells.cast(pa.uint8())).view(bool) if pa.types.is_boolean(cells.type) else np.from_dlpack(cells)


def pick(cells: Cells, rows: Rows | Mask) -> Cells:
    return cells.filter(from_numpy(rows)) if rows.dtype == bool else cells.take(from_numpy(rows))


def repeated(text: str, count: int) -> Cells:
    return pa.repeat(from_texts([text])[0], count)


def matches(texts: Cells, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(texts, pattern))


def is_filled(texts: Cells) -> Mask:
    characters = np.frombuffer(texts.buffers()[-1] or b"", np.int8)
    has_no_spaces = characters.min(initial=127) > ord(" ")  # Bytes beyond ASCII are negative.
    return to_numpy(pc.binary_length(texts if has_no_spaces else pc.utf8_trim_whitespace(texts))) > 0


def in_one_piece(column: Any) -> Cells:
    """A table's column, which is copied only if it has several chunks."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def distinct_of(cells: Cells) -> tuple[Cells, Rows]:
    """The distinct cells, and each cell's place among them."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    return encoded.dictionary, to_numpy(encoded.indices)


def is_number(cells: Cells) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def as_floats(numbers: Cells) -> Floats:
    """As float64, with NaN for null."""
    floats = numbers.cast(pa.float64(), safe=False)
    return to_numpy(floats.fill_null(from_numpy(np.array([np.nan]))[0]) if floats.null_count else floats)


def as_texts(cells: Cells) -> Cells:
    """Cells of any type as `as_text` spells them."""
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        is_view = kind.value_type == pa.string_view()  # As polars has them. Arrow cannot pick from those.
        return as_texts((cells.dictionary.cast(pa.string()) if is_view else cells.dictionary).take(cells.indices))
    if types.is_floating(kind):
        distinct, codes = distinct_of(cells.cast(pa.float64()))
        return pick(from_texts(map(as_text, as_floats(distinct).astype(f"float{kind.bit_width}"))), codes)
    if types.is_timestamp(kind):
        cells = cells.cast(pa.timestamp(kind.unit))  # In UTC.
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    if not (is_text or types.is_integer(kind) or types.is_boolean(kind) or types.is_temporal(kind)):
        return from_texts(map(as_text, cells.to_pylist()))
    texts = cells.cast(pa.string())
    return texts.fill_null(from_texts([""])[0]) if texts.null_count else texts
