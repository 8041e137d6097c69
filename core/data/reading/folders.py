"""Several files as one table: a folder's parts, Hive partitions included, or a list of files."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.reading.arrow import repeated
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.reading.table import Batch, CellTable, Job

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = ("_delta_log", ".hoodie")


class UnlikePartsError(TastebridgeError):
    """The files do not have the same columns."""


@dataclass(frozen=True)
class Part:
    path: Path
    name: str
    partitions: dict[str, str]
    """From the folders that lead to it, such as `event=view`."""
    row_groups: range | None = None
    """Of a Parquet file, the only ones to read."""


def parts_of(path: Path, name: str = "", partitions: dict[str, str] | None = None) -> list[Part]:
    """A file, or all under a folder in the order of their names, without hidden files and markers like `_SUCCESS`."""
    if not path.is_dir():
        return [Part(path, name, partitions or {})]
    parts = []
    for child in sorted(path.iterdir()):
        if child.name in _TABLE_LOGS:
            raise TastebridgeError(f"has a {child.name}, so its files include deleted rows: export the table first")
        key, is_partition, value = map(unquote, child.name.partition("=")) if child.is_dir() else ("", "", "")
        if not child.name.startswith((".", "~$")) and (is_partition or not child.name.startswith("_")):
            own = {key: "" if value == _HIVE_NULL else value} if is_partition else {}
            parts += parts_of(child, str(Path(name, child.name)), (partitions or {}) | own)
    return parts


def placed(name: str, error: TastebridgeError) -> TastebridgeError:
    """The error, with the name of the file that it is about in front."""
    joint = ", " if re.match(r"(line|row) \d+:", str(error)) else ": "
    return type(error)(f"{name}{joint}{error}")


@contextmanager
def reading_part(part: Part) -> Iterator[None]:
    try:
        yield
    except TastebridgeError as error:
        raise placed(part.name, error) from None


def joined_tables(parts: Sequence[Part], tables: Sequence[CellTable]) -> CellTable:
    """Columns are matched by name. The folders' values are further columns, unless the files have them too."""
    filled = [(part, table) for part, table in zip(parts, tables, strict=True) if table.rows] or [(parts[0], tables[0])]
    first = filled[0][1]
    header = first.header
    if all(table.detected["format"] == "JSON Lines" for _, table in filled):  # A key that is null is often left out.
        header = sorted({key for _, table in filled for key in table.header or ()})
    else:
        _require_alike(filled)
    width, own_names = len(header) if header else first.width, {plain(name) for name in header or ()}
    keys = dict.fromkeys(key for part, _ in filled for key in part.partitions if plain(key) not in own_names)
    partitions = dict(enumerate(keys, width))

    def jobs(columns: Collection[int]) -> Iterator[Job]:
        for part, table in filled:
            own = _own_columns(table, header)
            sources = {column: own[column] for column in columns if column in own}
            constants = {column: part.partitions.get(partitions.get(column, ""), "") for column in {*columns} - {*own}}
            with reading_part(part):
                for job in table.jobs(sorted(sources.values()) or [0]):
                    yield partial(_batch_of_part, job, part, sources, constants)

    def sample() -> list[list[str]]:
        own = _own_columns(first, header)
        if header == first.header:
            return first.sample
        return [[row[own[column]] if column in own else "" for column in range(width)] for row in first.sample]

    labels = first.labels | {column: f"the folders' '{key}'" for column, key in partitions.items()}
    detected, rows = first.detected | {"files": f"{len(parts):,}"}, sum(table.rows for table in tables)
    return CellTable(first.file, header, width, rows, detected, sample, jobs, labels, partitions)


def _require_alike(filled: list[tuple[Part, CellTable]]) -> None:
    (first_part, first), *others = filled
    for part, table in others:
        if table.width != first.width or len(_own_columns(table, first.header)) < first.width:
            has = [
                ", ".join(each.header) if each.header else counted(each.width, "unnamed columns")
                for each in (first, table)
            ]
            raise UnlikePartsError(
                f"its parts differ: {first_part.name} has {has[0]:.200}, but {part.name} has {has[1]:.200}"
            )


def _own_columns(table: CellTable, header: list[str] | None) -> dict[int, int]:
    """By its place in `header`, each column's place in this table."""
    if table.header == header:
        return {column: column for column in range(table.width)}
    own = {name: column for column, name in enumerate(table.header or ())}
    return {column: own.pop(name) for column, name in enumerate(header or ()) if name in own}


def _batch_of_part(job: Job, part: Part, sources: dict[int, int], constants: dict[int, str]) -> Batch:
    with reading_part(part):
        batch = job()
    columns = {column: batch.columns[own] for column, own in sources.items()}
    columns |= {column: repeated(text, len(batch.places)) for column, text in constants.items()}
    unreadable = batch.unreadable and replace(batch.unreadable, place=f"{part.name}, {batch.unreadable.place}")
    return Batch(columns, batch.places, f"{part.name}, {batch.unit}", unreadable)
