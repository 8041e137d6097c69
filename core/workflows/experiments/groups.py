"""The groups of users or items that a slice names."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.attribute_loading import load_attributes, require_overlap
from tastebridge.core.data.attributes import BLANK, Attributes
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import UNKNOWN, Labels
from tastebridge.core.project.slice_spec import MAX_GROUPS, Slice

USUAL_HISTORIES = (1, 5, 20, 100)
Range = tuple[float, float]
"""From the first number up to, but without, the second."""


def history_ranges(limits: Sequence[float] = ()) -> dict[str, Range]:
    """By names such as `5-19`."""
    starts = sorted({0, *(max(math.ceil(limit), 0) for limit in limits or USUAL_HISTORIES)})
    closed = {
        f"{low}-{high - 1}" if high > low + 1 else f"{low}": (low, high) for low, high in itertools.pairwise(starts)
    }
    return {**closed, f"{starts[-1]}+": (starts[-1], math.inf)}


def attribute_groups(chosen: Slice, data: Dataset, labels: Labels) -> tuple[Side, dict[str, Mask]]:
    """By names such as `gender=F`, who belongs to each. Someone with several tags is in several groups."""
    side: Side = "items" if chosen.by.startswith("item.") else "users"
    name, table = chosen.by.removeprefix(f"{side[:-1]}."), _table(chosen, side, data, labels)
    if chosen.at:
        numbers, limits = table.numbers(name), (-math.inf, *chosen.at, math.inf)
        groups = {
            _inequality(chosen.by, low, high): (numbers >= low) & (numbers < high)
            for low, high in itertools.pairwise(limits)
        }
    else:
        terms, counts = table.terms(name)
        if len(terms) > MAX_GROUPS:
            advice = f": give ranges, as in {chosen.by}:10,20" if table.kind(name) == "number" else ""
            raise TastebridgeError(f"'{name}' has {len(terms):,} values, and the limit is {MAX_GROUPS} groups{advice}")
        order = [table.number_of(term, table.mark(name)) for term in terms] if table.kind(name) == "number" else terms
        groups = {
            f"{chosen.by}={terms[term]}": np.bincount(counts.rows[counts.columns == term], minlength=counts.height) > 0
            for term in np.argsort(order).tolist()
        }
    return side, groups | {f"{chosen.by} blank": table.codes[name] == BLANK}


def _inequality(name: str, low: float, high: float) -> str:
    if high == math.inf:
        return f"{name}>={low:.12g}"
    return f"{name}<{high:.12g}" if low == -math.inf else f"{low:.12g}<={name}<{high:.12g}"


def _table(chosen: Slice, side: Side, data: Dataset, labels: Labels) -> Attributes:
    if chosen.attributes is None:
        if table := data.attributes(side):
            return table
        hint = "; an item's attribute is written item.NAME" if side == "users" and data.attributes("items") else ""
        raise TastebridgeError(
            f"the dataset has no attributes of {side} to slice by '{chosen.by}': give a file as `attributes`{hint}"
        )
    ids, (names, table) = labels.of(side), load_attributes(chosen.attributes, "user" if side == "users" else "item")
    require_overlap(chosen.attributes, side[:-1], names, ids.names)
    rows = ids.rows(names)
    return table.take(rows != UNKNOWN).at_rows(rows[rows != UNKNOWN], len(ids))
