"""From a path or pipe to bytes and text, within the stated limits."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tastebridge.core.base.errors import TastebridgeError

MAX_BYTES = 8 << 30
MAX_EXPANSION = 200
ANY_EXPANSION_BELOW = 64 << 20
MAX_LINE = 1_000_000
_BLOCK = 1 << 20
_BLOCK_CHARACTERS = MAX_LINE
"""No more, so that only a block's last line can be too long."""
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"))
"""On some systems, opening /dev/stdin again does not start it again."""
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
NewPath = Callable[[], Path]
"""Gives a path for a temporary file."""
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_BYTES, max(ANY_EXPANSION_BELOW, MAX_EXPANSION * packed_bytes))


def too_large(limit: int) -> TastebridgeError:
    return TastebridgeError(
        f"holds more than {limit >> 20:,} MiB; the limit is {MAX_BYTES >> 30} GiB, "
        f"and {MAX_EXPANSION} times its own size for a compressed file"
    )


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(16)


def plain_file(path: Path, new_path: NewPath) -> Path:
    """A file of the unpacked bytes that can be read twice. Only a pipe or a compressed file is copied for that."""
    if str(path) == "-" or not path.is_file() or path.parent in _DESCRIPTORS:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            path = _copy(stream, new_path(), lambda: MAX_BYTES)
    if path.stat().st_size > MAX_BYTES:
        raise too_large(MAX_BYTES)
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, first_bytes(path)):
            try:
                # The limit follows the bytes read so far, so a large bomb is stopped as early as a small one.
                with path.open("rb") as packed, unpack(packed) as stream:
                    return _copy(stream, new_path(), lambda: unpacked_limit(packed.tell()))
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
                raise TastebridgeError(f"the compressed data is damaged or cut short ({error})") from None
    return path


def _copy(stream: Any, destination: Path, limit: Callable[[], int]) -> Path:
    with destination.open("wb") as out:
        while block := stream.read(_BLOCK):
            if out.tell() + len(block) > limit():
                raise too_large(limit())
            out.write(block)
    return destination


def encoding_of(sample: bytes) -> str | None:
    if sample.isascii():  # Every command reads a registry, and chardet takes a while to load.
        return "utf-8"
    import chardet

    found = chardet.detect(
        sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False
    )
    return found["encoding"]


def detect_encoding(path: Path) -> str:
    with path.open("rb") as stream:
        # ASCII says nothing about the encoding, so the sample is the first block that has anything else.
        blocks = iter(lambda: stream.read(_BLOCK >> 4), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
        if not sample.startswith((b"\xff\xfe", b"\xfe\xff")):
            sample += stream.readline(4 * MAX_LINE)
    if (encoding := encoding_of(sample)) is None:
        raise TastebridgeError("is not UTF-8, UTF-16 or Windows-1252 text; if it is text, set `encoding`")
    return encoding


class Block(NamedTuple):
    """Whole lines, each ending in a line feed, and the number of the first."""

    line: int
    text: str


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def blocks(self) -> Iterator[Block]:
        """At least one."""
        line = 1
        try:
            with self.path.open(encoding=self.encoding) as stream:
                while text := stream.read(_BLOCK_CHARACTERS):
                    text += stream.readline(MAX_LINE + 1)
                    text = text if text.endswith("\n") else text + "\n"
                    lines = int(
                        np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n"))
                    )  # Faster than `count`.
                    if len(text) - text.rfind("\n", 0, -1) - 2 > MAX_LINE:
                        raise TastebridgeError(
                            f"line {line + lines - 1} is longer than the limit of {MAX_LINE:,} characters"
                        )
                    yield Block(line, text if line > 1 else text.removeprefix("\ufeff"))
                    line += lines
        except (UnicodeError, LookupError) as error:
            raise TastebridgeError(f"cannot be read as {self.encoding} ({error}); set `encoding`") from None
        if line == 1:
            yield Block(1, "\n")
