"""One domain that comes as several files."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading import IdColumn, RatingRecords, RatingsFile, read_ratings
from tastebridge.core.data.reading.folders import UnlikePartsError


def read_parts(files: Sequence[RatingsFile], *, is_whole: bool = True) -> list[RatingRecords]:
    """Neighbours with the same settings and columns are read as one table, so that all their rows are judged alike."""
    parts = []
    for _, group in groupby(files, _settings_of_a_file):
        first, *others = group
        try:
            more = [file.path for file in others if file.path]
            parts.append(read_ratings(first, more, is_whole=is_whole and len(more) + 1 == len(files)))
        except UnlikePartsError:
            if not others:
                raise
            parts += [read_ratings(file, is_whole=False) for file in (first, *others)]
    return parts


def _settings_of_a_file(file: RatingsFile) -> object:
    """Anything else than a file or folder, such as a pipe or a database, is like no other."""
    is_stored = isinstance(file.path, Path) and (file.path.is_file() or file.path.is_dir())
    return file.model_dump(exclude={"path"}) if is_stored else object()


def joined_parts(parts: Sequence[RatingRecords]) -> RatingRecords:
    """The rows of all the parts, in order, as if they were one file."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts[1:]:
        _require_alike(first, part)
    return replace(stacked_parts(parts), origin=f"{first.origin} (with {len(parts) - 1:,} more)")


def with_held_out(
    own: RatingRecords, files: Sequence[RatingRecords], goal: Sequence[str]
) -> tuple[RatingRecords, Rows]:
    """The target's rows and then those of an evaluator's files, with the number of each row's file, from 1."""

    def like_own(file: RatingRecords) -> RatingRecords:
        """With the same columns. Its criteria are never input, and rows without a type are of the goal's."""
        if (file.values is None) != (own.values is None):
            raise TastebridgeError(f"only one of {own.origin} and {file.origin} has ratings")
        blanks = np.full(len(file), np.nan, np.float32)
        return replace(
            file,
            times=blanks if file.times is None else file.times,
            quantities=np.ones_like(blanks) if file.quantities is None else file.quantities,
            types=own.types and (file.types or IdColumn(np.zeros(len(file), np.int32), [(goal or own.types.names)[0]])),
            criteria=dict.fromkeys(own.criteria, blanks),
        )

    parts = [own, *map(like_own, files)]
    return stacked_parts(parts), np.repeat(np.arange(len(parts), dtype=np.int8), [*map(len, parts)])


def stacked_parts(parts: Sequence[RatingRecords]) -> RatingRecords:
    """Of the columns that the first part has."""
    first, columns = parts[0], dict[str, Any]()
    for name, column in first.columns().items():
        stack: Any = _stacked_ids if isinstance(column, IdColumn) else np.concatenate
        columns[name] = stack([getattr(part, name) for part in parts])
    criteria = {name: np.concatenate([part.criteria[name] for part in parts]) for name in first.criteria}
    return replace(first, criteria=criteria, **columns)


def _stacked_ids(columns: Sequence[IdColumn]) -> IdColumn:
    ids = Ids.of(name for column in columns for name in column.names)
    return IdColumn(np.concatenate([*map(ids.rows_in, columns)]), ids.names)


def _require_alike(first: RatingRecords, part: RatingRecords) -> None:
    differences = {
        "only one has ratings; `implicit: true` does without them": (first.values is None) != (part.values is None),
        "only one has times; `columns: {time: null}` does without them": (first.times is None) != (part.times is None),
        "only one has event types": (first.types is None) != (part.types is None),
        "only one has counts": (first.quantities is None) != (part.quantities is None),
        "their criteria differ": first.criteria.keys() != part.criteria.keys(),
        "their declared scales differ": (first.scale, first.criterion_scales) != (part.scale, part.criterion_scales),
    }
    for difference, found in differences.items():
        if found:
            raise TastebridgeError(f"{first.origin} and {part.origin} are parts of one domain, but {difference}")
