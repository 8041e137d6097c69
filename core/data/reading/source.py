"""From a path or pipe to bytes and text, within the stated limits."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tastebridge.core.base.errors import TastebridgeError

MAX_BYTES = 8 << 30
MAX_EXPANSION = 200
ANY_EXPANSION_BELOW = 64 << 20
MAX_LINE = 1_000_000
_BLOCK = 1 << 20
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
        return stream.read(8)


def stage(path: Path, scratch: Path) -> Path:
    """Copy the unpacked bytes into `scratch`: a pipe can then be read twice, and no library sees the user's path."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise too_large(MAX_BYTES)
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
        copy = _copy(stream, scratch / "bytes", lambda: MAX_BYTES)
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, first_bytes(copy)):
            try:
                # The limit follows the bytes read so far, so a large bomb is stopped as early as a small one.
                with copy.open("rb") as packed, unpack(packed) as stream:
                    return _copy(stream, scratch / "unpacked", lambda: unpacked_limit(packed.tell()))
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
                raise TastebridgeError(f"the compressed data is damaged or cut short ({error})") from None
    return copy


def _copy(stream: Any, destination: Path, limit: Callable[[], int]) -> Path:
    with destination.open("wb") as out:
        while block := stream.read(_BLOCK):
            if out.tell() + len(block) > limit():
                raise too_large(limit())
            out.write(block)
    return destination


def encoding_of(sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False).best()
    return None if match is None else match.encoding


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


def text_blocks(path: Path, encoding: str) -> Iterator[str]:
    """The text in blocks of whole lines, every line end a line feed."""
    lines = 0
    try:
        with path.open(encoding=encoding) as stream:
            while block := stream.read(MAX_LINE):
                block += stream.readline(MAX_LINE + 1)
                last_line = block[block.rfind("\n", 0, -1) + 1 :]
                if len(last_line.rstrip("\n")) > MAX_LINE:
                    line = lines + block.count("\n", 0, -1) + 1
                    raise TastebridgeError(f"line {line} is longer than the limit of {MAX_LINE:,} characters")
                yield block if lines else block.removeprefix("\ufeff")
                lines += block.count("\n")
    except (UnicodeError, LookupError) as error:
        raise TastebridgeError(f"cannot be read as {encoding} ({error}); set `encoding`") from None
