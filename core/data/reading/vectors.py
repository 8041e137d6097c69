"""Columns of vectors, read as numbers a batch at a time. As text they would take ten times the memory."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.data.attribute_cells import NO_VALUE, VECTOR_PUNCTUATION, vector_of
from tastebridge.core.data.reading.arrow import (
    Cells,
    as_floats,
    as_texts,
    from_texts,
    is_number,
    pa,
    pc,
    pick,
    to_numpy,
)


@dataclass
class VectorReader:
    """Gives each cell's length: NaN for a blank, and infinity if it holds anything but finite numbers."""

    column: int
    vectors: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """After the scan, rows x the commonest length. Rows of any other length are zero."""

    def read(self, cells: Cells) -> Floats:
        """The lengths, and below them the vectors of this batch's commonest length, a column each."""
        lengths, numbers = _entries(cells)
        found = np.where(lengths > 0, lengths, np.nan).astype(np.float32)
        found[np.searchsorted(np.cumsum(lengths), np.flatnonzero(~np.isfinite(numbers)), "right")] = np.inf
        usual = _commonest(Counter(found[np.isfinite(found)].tolist()))
        table = np.zeros((len(found), 1 + usual), np.float32)
        table[found == usual, 1:] = numbers[(found == usual).repeat(lengths)].reshape(-1, usual) if usual else 0
        table[found == np.inf], table[:, 0] = np.inf, found
        return table.T

    def joined(self, batches: list[Floats]) -> Floats:
        lengths = np.concatenate([batch[0] for batch in batches])
        usual, end = _commonest(Counter(lengths[np.isfinite(lengths)].tolist())), len(lengths)
        self.vectors = np.zeros((len(lengths), usual), np.float32)
        while batches:
            batch = batches.pop()
            start = end - batch.shape[1]
            if len(batch) == 1 + usual:
                self.vectors[start:end] = batch[1:].T
            else:  # Most of these rows are refused for their length, and the few others were not kept.
                lengths[start:end][lengths[start:end] == usual] = np.inf
            end = start
        return lengths


def _commonest(lengths: Counter[float]) -> int:
    return int(lengths.most_common(1)[0][0]) if lengths else 0


def _entries(cells: Cells) -> tuple[Rows, Floats]:
    """How many entries each cell has, and all of them end to end, with NaN for one that is no number."""
    if is_number(cells):
        numbers = as_floats(cells)
        return (~np.isnan(numbers)).astype(np.int64), numbers[~np.isnan(numbers)]
    if hasattr(cells, "value_lengths") and is_number(cells.values):
        flat, lengths = cells.flatten(), np.nan_to_num(as_floats(cells.value_lengths())).astype(np.int64)
        return lengths, as_floats(flat) if flat.null_count else to_numpy(flat)
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(as_texts(cells), VECTOR_PUNCTUATION, " "))
    filled = ~to_numpy(pc.is_in(pc.utf8_lower(texts), from_texts(NO_VALUE)))
    entries, lengths = pc.utf8_split_whitespace(pick(texts, filled)), np.zeros(len(cells), np.int64)
    lengths[filled] = to_numpy(entries.value_lengths())
    try:
        return lengths, to_numpy(entries.flatten().cast(pa.float32()))
    except pa.ArrowInvalid:
        parsed = [vector_of(text) for text in pick(texts, filled).to_pylist()]
        lengths[filled] = [1 if each is None else len(each) for each in parsed]
        return lengths, np.concatenate([[np.nan] if each is None else each for each in parsed])
