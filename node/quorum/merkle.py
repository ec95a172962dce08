"""Versions by key, under a Merkle tree that finds where two replicas differ.

Positions are numbered as in a heap: the root is 0, and the leaves are buckets of keys. A hash is
the exclusive or of all versions beneath it, so a write changes one path and reads no sibling.
"""

from collections.abc import Iterable
from hashlib import blake2b
from zlib import crc32

import attrs

from raftlab.node.quorum.messages import Version
from raftlab.node.values import pack

ROOT = 0
FANOUT = 8
BUCKETS = FANOUT**2
FIRST_BUCKET = 1 + FANOUT


def children(position: int) -> range:
    return range(FANOUT * position + 1, FANOUT * (position + 1) + 1)


def is_bucket(position: int) -> bool:
    return position >= FIRST_BUCKET


def bucket_of(key: str) -> int:
    return FIRST_BUCKET + crc32(key.encode()) % BUCKETS


def _hash(key: str, version: Version | None) -> int:
    if version is None:
        return 0
    packed = pack((key, version.time, version.node, version.value))
    return int.from_bytes(blake2b(packed, digest_size=8).digest(), signed=True)


@attrs.define
class MerkleTree:
    buckets: dict[int, dict[str, Version]] = attrs.Factory(dict)
    hashes: dict[int, int] = attrs.Factory(dict)

    def get(self, key: str) -> Version | None:
        return self.buckets.get(bucket_of(key), {}).get(key)

    def put(self, key: str, version: Version) -> None:
        position = bucket_of(key)
        bucket = self.buckets.setdefault(position, {})
        change = _hash(key, bucket.get(key)) ^ _hash(key, version)
        bucket[key] = version
        while position >= ROOT:
            self.hashes[position] = self.hash_at(position) ^ change
            position = (position - 1) // FANOUT

    def hash_at(self, position: int) -> int:
        return self.hashes.get(position, 0)

    def within(self, buckets: Iterable[int]) -> dict[str, Version]:
        return {key: each for at in buckets for key, each in self.buckets.get(at, {}).items()}

    def versions(self) -> dict[str, Version]:
        return dict(sorted(self.within(self.buckets).items()))
