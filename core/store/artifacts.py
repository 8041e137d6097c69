"""Packed values in the store: a manifest and arrays, in chunks, under one checksum."""

import json
import math
import sqlite3
from typing import TYPE_CHECKING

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


def read_artifact(connection: sqlite3.Connection, artifact: int, description: str) -> Packed:
    damaged = DamagedError(f"{description} is damaged in the store: it does not match its checksum")
    row = connection.execute("SELECT layout, digest, bytes FROM artifacts WHERE id = ?", [artifact]).fetchone()
    try:
        layout, digest, size = json.loads(row[0]), row[1], row[2]
        if sum(np.dtype(dtype).itemsize * math.prod(shape) for dtype, shape in layout) != size:
            raise damaged
        require_memory(size, f"loading {description}", "use a machine with more memory")
        parts = [np.zeros(shape, dtype) for dtype, shape in layout]
        for number, start, data in connection.execute(
            "SELECT part, start, data FROM chunks WHERE artifact = ?", [artifact]
        ):
            parts[number].reshape(-1).view(np.uint8)[start : start + len(data)] = np.frombuffer(data, np.uint8)
        packed = Packed.of_parts(parts)
        if packed.digest() != digest:
            raise damaged
    except (ValueError, TypeError, IndexError) as error:
        raise damaged from error
    return packed
