"""Telling an attribute's kind from its cells."""

import re
from collections.abc import Sequence

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.data.attribute_cells import NO_VALUE, Kind, as_number, is_bracketed, tags_of, vector_of

_SAMPLE = 2000
_NEARLY_ALL = 0.9
_MOST_WORDS_OF_A_TAG = 4
_FEWEST_WORDS_OF_PROSE = 6
_MOST_SPACED_TAGS = 100
_NAMES_A_CODE = re.compile(r"(?i:(^|[\W_])(id|code|zip|zipcode|postcode|sku|isbn|ean|upc))$|[a-z](Id|ID|Code)$")


def infer_kind(name: str, cells: Sequence[str], uses: Rows) -> Kind:
    """`cells` are the column's distinct cells, and `uses` says how many rows have each."""
    places = [place for place in _spread(len(cells)) if cells[place].casefold() not in NO_VALUE]
    sample = [cells[place] for place in places]
    if not sample:
        return "category"
    decimal = decimal_mark(sample)
    is_number = [not np.isnan(as_number(cell, decimal)) for cell in sample]
    if np.average(is_number, weights=uses[places]) >= _NEARLY_ALL:
        is_code = _NAMES_A_CODE.search(name) or any(re.fullmatch(r"0\d+", cell) for cell in sample)
        return "category" if is_code else "number"
    if are_vectors(sample):
        return "vector"
    if tag_separator(sample):
        return "tags"
    words = np.mean([len(cell.split()) for cell in sample])
    mostly_distinct = len(cells) > uses.sum() / 2
    return "text" if words >= _FEWEST_WORDS_OF_PROSE or (words >= 2 and mostly_distinct) else "category"


def infer_mark(kind: Kind, cells: Sequence[str]) -> str:
    """The decimal mark of numbers, or what separates tags."""
    sample = [cells[place] for place in _spread(len(cells))]
    if kind == "tags":
        present = (mark for mark in "|;, " if any(mark in cell for cell in sample))
        return tag_separator(sample) or next(present, "|")
    return decimal_mark(sample) if kind == "number" else ""


def _spread(count: int) -> range:
    return range(0, count, max(count // _SAMPLE, 1))


def decimal_mark(sample: Sequence[str]) -> str:
    """A comma before one or two last digits, as in 12,5, cannot be one between thousands."""
    return "," if any(re.fullmatch(r"\D?[\d.]+(\s\d{3})*,\d\d?\D*", cell) for cell in sample) else "."


def are_vectors(sample: Sequence[str]) -> bool:
    """Lists of numbers are vectors unless they could be lists of ids: whole, not negative, and none repeated."""
    decimal = decimal_mark(sample)  # 1,000 and 12,5 are one number each.
    lists = (cell for cell in sample if np.isnan(as_number(cell, decimal)))
    vectors = [vector for vector in map(vector_of, lists) if vector is not None and len(vector) > 1]
    unlike_ids = sum(bool((each % 1).any() or (each < 0).any() or len(set(each)) < len(each)) for each in vectors)
    return len(vectors) > len(sample) / 2 and unlike_ids > len(vectors) / 2


def tag_separator(sample: Sequence[str]) -> str:
    """What splits these cells into short pieces that recur, or nothing."""
    if np.mean([is_bracketed(cell) for cell in sample] or [False]) >= _NEARLY_ALL:
        return ","
    for separator in "|;, ":
        tags = [tag for cell in sample for tag in tags_of(cell, separator)]
        if not any(separator in cell for cell in sample) or not tags:
            continue
        distinct, are_short = len(set(tags)), np.mean([len(tag.split()) for tag in tags]) <= _MOST_WORDS_OF_A_TAG
        if separator == "|":  # Prose and names seldom have one, so it needs no further proof.
            fits = are_short and sum("|" in cell for cell in sample) >= len(sample) / 20
        elif separator == " ":
            few_words = len(tags) < _FEWEST_WORDS_OF_PROSE * len(sample)
            fits = few_words and distinct <= min(_MOST_SPACED_TAGS, len(sample) / 2)
        else:
            fits = are_short and distinct <= 0.75 * len(tags) and len(tags) >= 1.25 * len(sample)
        if fits:
            return separator
    return ""
