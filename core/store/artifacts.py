"""Packed values in the store: a manifest and arrays, in chunks, under one checksum."""

import contextlib
import json
import math
import sqlite3
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.memory import require_memory
from tastebridge.core.base.packing import Packed

if TYPE_CHECKING:
    import sqlite_utils

CHUNK_BYTES = 1 << 22


class DamagedError(TastebridgeError):
    """A stored value does not match its checksum."""


def write_artifact(database: "sqlite_utils.Database", packed: Packed, run: int | None) -> int:
    """The artifact is deleted with its run, if it has one."""
    parts = packed.parts()
    row = {
        "run": run,
        "layout": json.dumps([[part.dtype.str, part.shape] for part in parts]),
        "digest": packed.digest(),
        "bytes": sum(part.nbytes for part in parts),
    }
    artifact = database.table("artifacts").insert(row).last_rowid
    assert artifact is not None
    database.conn.executemany(
        "INSERT INTO chunks VALUES (?, ?, ?, ?)",
        (
            (artifact, number, start, part.reshape(-1).view(np.uint8)[start : start + CHUNK_BYTES].data)
            for number, part in enumerate(parts)
            for start in range(0, part.nbytes, CHUNK_BYTES)
        ),
    )
    return artifact


class ArtifactLayout(NamedTuple):
    parts: list[tuple[str, list[int]]]
    """The type and the shape of each array."""
    digest: str
    size: int


def damaged(description: str) -> DamagedError:
    return DamagedError(f"{description} is damaged in the store: it does not match its checksum")


def read_layout(connection: sqlite3.Connection, artifact: int, description: str) -> ArtifactLayout:
    row = connection.execute("SELECT layout, digest, bytes FROM artifacts WHERE id = ?", [artifact]).fetchone()
    with contextlib.suppress(ValueError, TypeError):
        layout = ArtifactLayout(json.loads(row[0]), row[1], row[2])
        size = sum(np.dtype(dtype).itemsize * math.prod(shape) for dtype, shape in layout.parts)
        if size == layout.size and layout.digest.isalnum():
            return layout
    raise damaged(description)


def chunks_of(connection: sqlite3.Connection, artifact: int, parts: int = 1 << 62) -> Iterable[tuple[int, int, bytes]]:
    """The part, start and bytes of each chunk of the first so many parts, in order. Part 0 is the manifest."""
    query = "SELECT part, start, data FROM chunks WHERE artifact = ? AND part < ? ORDER BY part, start"
    return connection.execute(query, [artifact, parts])


def read_artifact(connection: sqlite3.Connection, artifact: int, description: str) -> Packed:
    layout = read_layout(connection, artifact, description)
    require_memory(layout.size, f"loading {description}", "use a machine with more memory")
    try:
        parts = [np.zeros(shape, dtype) for dtype, shape in layout.parts]
        for number, start, data in chunks_of(connection, artifact):
            parts[number].reshape(-1).view(np.uint8)[start : start + len(data)] = np.frombuffer(data, np.uint8)
        packed = Packed.of_parts(parts)
        if packed.digest() != layout.digest:
            raise damaged(description)
    except (ValueError, TypeError, IndexError) as error:
        raise damaged(description) from error
    return packed
