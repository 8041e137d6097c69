"""One domain that comes as several files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tastebridge.core.arrays import Floats
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.overlap import ids_of
from tastebridge.core.data.ratings import Side
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.reading import IdColumn, RatingRecords, RatingsFile


def files_in(part: RatingsFile) -> list[RatingsFile]:
    """A file, or a folder's files in the order of their names. Hidden files and markers such as `_SUCCESS` are not."""
    if part.path is None or not part.path.is_dir():
        return [part]
    paths = sorted(path for path in part.path.iterdir() if not path.name.startswith((".", "_")))
    if not paths:
        raise TastebridgeError(f"the folder {part.path} holds no file of ratings")
    return [part.model_copy(update={"path": path}) for path in paths]


def joined_parts(parts: Sequence[RatingRecords]) -> RatingRecords:
    """The rows of all the parts, in order, as if they were one file."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts[1:]:
        _require_alike(first, part)
    return replace(
        first,
        origin=f"{first.origin} (with {len(parts) - 1:,} more)",
        users=stacked_ids(parts, "users"),
        items=stacked_ids(parts, "items"),
        values=_stacked([part.values for part in parts]),
        times=_stacked([part.times for part in parts]),
        criteria={name: np.concatenate([part.criteria[name] for part in parts]) for name in first.criteria},
    )


def stacked_ids(parts: Sequence[RatingRecords], side: Side) -> IdColumn:
    ids = Ids.of(name for part in parts for name in ids_of(part, side).names)
    return IdColumn(np.concatenate([ids.rows_in(ids_of(part, side)) for part in parts]), ids.names)


def _stacked(columns: list[Floats | None]) -> Floats | None:
    present = [column for column in columns if column is not None]
    return np.concatenate(present) if present else None


def _require_alike(first: RatingRecords, part: RatingRecords) -> None:
    differences = {
        "only one has ratings; `implicit: true` does without them": (first.values is None) != (part.values is None),
        "only one has times; `columns: {time: null}` does without them": (first.times is None) != (part.times is None),
        "their criteria differ": first.criteria.keys() != part.criteria.keys(),
        "their declared scales differ": (first.scale, first.criterion_scales) != (part.scale, part.criterion_scales),
    }
    for difference, found in differences.items():
        if found:
            raise TastebridgeError(f"{first.origin} and {part.origin} are parts of one domain, but {difference}")
