"""A folder of Parquet parts with lists, which appears whole or not at all."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Table
from tastebridge.core.data.saving import write_rows
from tastebridge.core.workflows.cluster.jobs import scratch_folder

_PART = re.compile(r"lists-\d+\.parquet")
_BATCHES_PER_PART = 20


def is_folder(output: Path) -> bool:
    """A name without a suffix cannot be a file's, whose suffix picks its format."""
    return output.expanduser().is_dir() or not (output.suffix or output.expanduser().exists() or str(output) == "-")


@contextlib.contextmanager
def list_folder(output: str | Path) -> Iterator[Path]:
    """A folder for `write_part`, whose parts take the place of `output` if the block ends well."""
    final = Path(output).expanduser().resolve()
    _require_replaceable(final)
    with scratch_folder(final.parent) as folder:
        written, whole = folder / "written", folder / "whole"
        written.mkdir()
        yield written
        whole.mkdir(0o700)
        # A worker that was killed leaves its draft behind.
        for part in [path for path in written.iterdir() if _PART.fullmatch(path.name)]:
            part.rename(whole / part.name)
        _require_replaceable(final)
        earlier = folder / "earlier"
        try:
            if final.exists():
                whole.chmod(final.stat().st_mode)
                final.rename(earlier)
            whole.rename(final)
        finally:
            if earlier.exists() and not final.exists():
                earlier.rename(final)


def _require_replaceable(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(_PART.fullmatch(path.name) for path in folder.iterdir())):
        raise TastebridgeError(f"{folder} holds something other than lists, which would be lost: name a new folder")


def write_part(tables: Iterable[Table], folder: Path, number: int) -> None:
    """Nothing is written without rows, whose columns would have no types."""
    filled = filter(len, tables)
    if (first := next(filled, None)) is not None:
        write_rows(chain([first], filled), folder / f"lists-{number:06}.parquet")


def write_parts(tables: Iterable[Table], output: str | Path) -> None:
    """Save batches of lists as a folder, holding one of them at a time."""
    waiting = iter(tables)
    with list_folder(output) as folder:
        for number, first in enumerate(waiting):
            write_part(chain([first], islice(waiting, _BATCHES_PER_PART - 1)), folder, number)
