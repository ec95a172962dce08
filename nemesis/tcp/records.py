"""What the controller adds to the journals, since a node cannot know it or is dead by then."""

from collections.abc import Mapping
from zlib import crc32

from raftlab.transport import steps
from raftlab.transport.codec import encode
from raftlab.transport.simdisk import SimDisk
from raftlab.transport.tcp.journal import Batch, Raised, Record


class Ended(Record):
    """A node's process is gone, or the power of a stopped node is cut."""

    time: int
    crash: steps.Crash | None  # none if the node had stopped by itself
    group: int  # how many requests its disk was working on
    checksum: int  # of its real files afterwards


class Dropped(Record):
    """A proxy lost a message on purpose."""

    time: int
    sender: str
    life: int
    serial: int
    reason: steps.DropReason


Entry = Batch | Raised | Ended | Dropped | steps.Damage | steps.Mark
Journal = list[tuple[str, Entry]]  # with the actor of each entry


def image_of(disk: SimDisk) -> dict[str, bytes]:
    return {name: bytes(file.cached) for name, file in disk.files.items()}


def checksum(image: Mapping[str, bytes]) -> int:
    return crc32(encode(sorted(image.items())))
