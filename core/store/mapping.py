"""Copies of large models in files beside the store, which processes map into memory and so share."""

import contextlib
import math
import mmap
import os
import sqlite3
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from tastebridge.core.base.packing import Packed
from tastebridge.core.store.artifacts import ArtifactLayout, chunks_of, damaged, read_layout

LEAST_BYTES = 32_000_000
_ALIGNMENT = 64
_CHECKED_TIME = 1_000_000_000
"""The modification time that a checked file is given. Any later write replaces it, so no load need read the file."""


@dataclass(frozen=True)
class MappedFiles:
    """A file is named by its model's checksum, and gets that name only once it is whole and has been checked."""

    folder: Path
    least_bytes: int = LEAST_BYTES

    @classmethod
    def beside(cls, store: Path) -> "MappedFiles":
        """Beside the file itself, so that `forget` finds the copies by whichever link the store is named."""
        return cls(Path(f"{os.path.realpath(store)}-mapped"))

    def read(self, connection: sqlite3.Connection, artifact: int, description: str) -> Packed | None:
        """None if the model is small, or the folder cannot be used."""
        layout = read_layout(connection, artifact, description)
        if layout.size < self.least_bytes or not self.can_be_used():
            return None
        path = self.folder / layout.digest
        with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
            if _is_untouched(os.fstat(file.fileno()), layout):
                return _mapped(file, layout)
        with (
            contextlib.suppress(OSError),
            tempfile.NamedTemporaryFile(prefix=f"{path.name}.", dir=self.folder) as draft,
        ):
            _write(draft, connection, artifact, layout, description)
            os.utime(draft.name, (_CHECKED_TIME, _CHECKED_TIME))
            if path.exists() and not _is_untouched(path.stat(), layout):
                path.unlink()
            with contextlib.suppress(FileExistsError):  # Another process was quicker, and both must map the same.
                os.link(draft.name, path)
            with path.open("rb") as file:
                return _mapped(file, layout)
        return None

    def can_be_used(self) -> bool:
        """Only a folder of one's own, since what it holds is trusted. Windows cannot delete a file that is mapped."""
        try:
            if os.name == "posix":
                self.folder.mkdir(0o700, exist_ok=True)
            return os.name == "posix" and self.folder.stat().st_uid == os.geteuid()
        except OSError:
            return False

    def keep_only(self, digests: Collection[str]) -> None:
        """A process that has mapped a deleted file goes on using it."""
        for path in self.folder.iterdir() if self.folder.is_dir() else ():
            if path.name.partition(".")[0] not in digests:
                path.unlink(missing_ok=True)


def _is_untouched(status: os.stat_result, layout: ArtifactLayout) -> bool:
    return (status.st_size, status.st_mtime) == (_offsets(layout)[-1], _CHECKED_TIME)


def _offsets(layout: ArtifactLayout) -> list[int]:
    sizes = (np.dtype(dtype).itemsize * math.prod(shape) for dtype, shape in layout.parts)
    return [0, *np.cumsum([(size // _ALIGNMENT + 1) * _ALIGNMENT for size in sizes]).tolist()]


def _write(
    file: IO[bytes], connection: sqlite3.Connection, artifact: int, layout: ArtifactLayout, description: str
) -> None:
    offsets = _offsets(layout)
    try:
        for part, start, data in chunks_of(connection, artifact):
            file.seek(offsets[part] + start)
            file.write(data)
        file.truncate(offsets[-1])
        os.fsync(file.fileno())
        if _mapped(file, layout).digest() != layout.digest:
            raise damaged(description)
    except (ValueError, TypeError, IndexError) as error:
        raise damaged(description) from error


def _mapped(file: IO[bytes], layout: ArtifactLayout) -> Packed:
    """Copy on write, because numba would compile every kernel again for read-only arrays."""
    offsets = _offsets(layout)
    memory = mmap.mmap(file.fileno(), offsets[-1], access=mmap.ACCESS_COPY)
    parts = zip(layout.parts, offsets, strict=False)
    return Packed.of_parts([np.ndarray(shape, dtype, memory, offset) for (dtype, shape), offset in parts])
