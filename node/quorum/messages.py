"""Everything that the quorum store sends and stores."""

from typing import Any

import msgspec

from raftlab.node.contract import Label, Message


class Version(msgspec.Struct, frozen=True, array_like=True):
    time: int
    node: str  # the coordinator, which breaks ties
    value: Any  # None marks a deleted key

    def stamp(self) -> tuple[int, str]:
        return self.time, self.node


# On disk


class Saved(Message):
    key: str
    version: Version


class Stamped(Message):
    """This node has used timestamps up to here."""

    time: int


# Between a coordinator and the replicas


class Ticketed(Message):
    ticket: str  # names the client's operation

    def label(self) -> Label:
        return (self.ticket,)


class Store(Ticketed):
    key: str
    version: Version


class Stored(Ticketed):
    time: int


class Fetch(Ticketed):
    key: str


class Fetched(Ticketed):
    version: Version | None


# Between any two replicas


class Compare(Message):
    hashes: dict[int, int]  # by position in the Merkle tree

    def label(self) -> Label:
        return (min(self.hashes),)


class Exchange(Message):
    """All that I hold in these buckets. Send back whatever you hold otherwise."""

    buckets: tuple[int, ...]
    versions: dict[str, Version]


class Repair(Message):
    versions: dict[str, Version]
