"""Compiled kernels on disk, in the folder that numba chooses. A stale or damaged file counts as absent."""

import contextlib
import hashlib
import pickle
import uuid
from pathlib import Path
from typing import Any

import numba.cpython.hashing  # noqa: F401  It defines a symbol that kernels with sets or dicts link to.
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from tastebridge.core.kernels.stamp import stamp_of

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def enable_caching(dispatcher: Any) -> None:
    """As numba's method of this name, but with `_CheckedFiles` in place of its index and data files."""
    cache = _QuickCache(dispatcher.py_func)
    cache._cache_file = _CheckedFiles(Path(cache.cache_path), cache._impl.filename_base, stamp_of(dispatcher.py_func))
    dispatcher._cache = cache


class _QuickCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """numba's own method first imports all that it can compile, which is slow. Loading needs only its runtime."""
        rtsys.initialize(target_context)
        return self._load_overload(signature, target_context)


class _CheckedFiles:
    """A file for each signature and processor: sha256(stamp + contents), then the contents.

    The checksum is compared before anything is loaded, because damaged machine code would crash the process.
    """

    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp

    def load(self, key: object) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != self._checksum(contents):
            return None
        stored_key, compiled = pickle.loads(contents)
        # Two types can be spelt alike, and so share a file name.
        return compiled if stored_key == key else None

    def save(self, key: object, compiled: object) -> None:
        contents, draft = dumps((key, compiled)), self._folder / f"{uuid.uuid4().hex}.tmp"
        # On a full disk the kernel still runs, and the next process compiles it again.
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(self._checksum(contents) + contents)
                draft.replace(self._path(key))
            finally:
                draft.unlink(missing_ok=True)

    def _checksum(self, contents: bytes) -> bytes:
        return hashlib.sha256(self._stamp + contents).digest()

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._name}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"
