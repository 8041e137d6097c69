"""Jobs that hand their rows to each other through a folder that every worker can reach."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.context import Context, using_threads
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import Packed, pack, unpack
from tastebridge.core.data.reading.arrow import pa
from tastebridge.core.store.cache_keys import platform_version
from tastebridge.core.workflows.cluster.payload import Payload
from tastebridge.core.workflows.cluster.workers import Lost, Workers

J = TypeVar("J")
R = TypeVar("R")


@contextlib.contextmanager
def scratch_folder(parent: str | Path) -> Iterator[Path]:
    """A hidden folder for its owner alone, which is deleted however the block ends."""
    try:
        folder = Path(tempfile.mkdtemp(prefix=".tastebridge-", dir=Path(parent).expanduser().resolve()))
    except OSError as error:
        raise TastebridgeError(f"cannot write in {parent}: {error.strerror or error}") from error
    try:
        yield folder
    finally:
        # Under another name, so that jobs which are still running cannot add files while it is being emptied.
        shutil.rmtree(folder.rename(folder.with_suffix(".done")), ignore_errors=True)


@dataclass(frozen=True)
class Jobs:
    workers: Workers
    catalog: Catalog
    context: Context
    scratch: Path

    def run(
        self, function: Callable[[Any, J, Context], R], shared: object, jobs: Sequence[J], description: str
    ) -> Iterator[R]:
        """`function(shared, job, context)` for each job, in order. `shared` is anything that can be packed.

        Each job maps it from the scratch folder. So a model does not pass through the scheduler, and a worker's
        memory holds only the pages that the job reads, which the sample's events are not.
        """
        seed, threads = self.context.seed, self.workers.threads_each(self.context.threads)
        call = partial(_run, function, platform_version(), self._saved(shared), Context(seed, threads))
        with contextlib.closing(self.workers.map(call, Payload(None, self.catalog), jobs)) as results:
            for number, (_, result) in zip(self.context.track(range(len(jobs)), description), results, strict=True):
                if isinstance(result, Lost):
                    raise TastebridgeError(
                        f"{description.lower()}, job {number + 1:,} of {len(jobs):,} failed: {result.reason}. "
                        "A lower --partition-size or --sample needs less"
                    )
                yield result

    def _saved(self, shared: object) -> list[Path]:
        folder, parts = Path(tempfile.mkdtemp(dir=self.scratch)), pack(shared).parts()
        paths = [folder / f"{number}.npy" for number in range(len(parts))]
        for path, part in zip(paths, parts, strict=True):
            np.save(path, part)
        return paths


def _run(
    function: Callable[[Any, J, Context], R],
    version: str,
    saved: list[Path],
    context: Context,
    payload: Payload,
    job: J,
) -> R:
    if version != platform_version():
        raise TastebridgeError("a worker's code differs from yours: install the same Tastebridge and libraries on it")
    require_shared(scratch := saved[0].parents[1])
    try:
        with using_threads(context):
            # Copy-on-write, since kernels expect writable arrays.
            parts = [np.asarray(np.load(path, mmap_mode="c")) for path in saved]
            return function(unpack(Packed.of_parts(parts), payload.catalog), job, context)
    except OSError as error:  # Which would otherwise pass for a lost scheduler.
        raise TastebridgeError(f"a worker cannot use the files in {scratch}: {error.strerror or error}") from None
    finally:
        pa.default_memory_pool().release_unused()  # Dask pauses a worker that looks full, however idle it is.


def require_shared(folder: Path) -> None:
    if not folder.is_dir():
        raise TastebridgeError(
            f"a worker cannot see {folder}: the events, --scratch and --output must be on a disk that all the "
            "machines share under one path, and the workers must run as your user"
        )
