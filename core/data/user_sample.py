"""A random share of the users, of which any process can tell from an id alone whether it is in."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.packing import storable

_HASH_BITS = 62


def user_hashes(users: Sequence[str], seed: int) -> Rows:
    """For each id, an evenly spread number below 2^62 that is the same on every machine."""
    salt = seed.to_bytes(16)
    digests = [hashlib.blake2b(user.encode(errors="replace"), digest_size=8, salt=salt).digest() for user in users]
    hashes: Rows = (np.frombuffer(b"".join(digests), "<u8") >> np.uint64(64 - _HASH_BITS)).astype(np.int64)
    return hashes


@storable
@dataclass(frozen=True)
class UserSample:
    share: float
    seed: int

    def holds(self, users: Sequence[str]) -> Mask:
        return self.holds_hashes(user_hashes(users, self.seed))

    def holds_hashes(self, hashes: Rows) -> Mask:
        return hashes < int(self.share * 2**_HASH_BITS)
