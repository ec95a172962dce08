"""A simulated disk that follows a node's real folder, so that power cuts can be dealt to it.

A kill loses nothing that was written. The shadow knows which bytes were never synced, and takes
them out of the real files while the node is down.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from random import Random

from raftlab.nemesis.tcp.records import checksum, image_of
from raftlab.transport.simdisk import SimDisk, random_fate
from raftlab.transport.tcp.journal import Group
from raftlab.transport.tcp.journal_disk import Change
from raftlab.transport.wal import LOG
from raftlab.transport.world import Actor, damageable_bytes


class Shadow:
    def __init__(self, folder: Path, random: Random) -> None:
        self._folder, self._random = folder, random
        self._actor = Actor(folder.name, SimDisk(folder.name))
        self._disk = self._actor.disk

    def follow(
        self, journal: Sequence[Group | Change], confirmed: int, halted: bool
    ) -> tuple[Group, int]:
        """Take in a life. Returns its unconfirmed group, and how many changes of it were made."""
        starts = [index for index, record in enumerate(journal) if isinstance(record, Group)]
        cut = starts[confirmed] if confirmed < len(starts) else len(journal)
        self._make(journal[:cut])
        if cut == len(journal):
            return Group(), 0
        group, *changes = journal[cut:]
        assert isinstance(group, Group)
        if halted:
            self._write_back()  # in the simulator, a halt takes unconfirmed requests with it
            return Group(), 0
        return group, self._make_as_far_as_done(changes)

    def _make_as_far_as_done(self, changes: Sequence[Group | Change]) -> int:
        """A change is journalled first, so the kill may have come before or within the last."""
        self._make(changes[:-1])
        if not changes or self._read() == image_of(self._disk):
            return len(changes[:-1])
        self._make(last := changes[-1:])
        if isinstance(last[0], Change) and last[0].operation == "write":
            self._write_back()  # the kernel may give up on a write between two pages
        return len(changes)

    def _make(self, records: Sequence[Group | Change]) -> None:
        for record in records:
            if isinstance(record, Change):
                self._disk.failure = record.failure
                with suppress(OSError):
                    getattr(self._disk, record.operation)(*record.arguments)
        self._disk.failure = None

    def cut_power(self) -> tuple[int, ...]:
        """Returns the fate of each unsynced change."""
        fate, kept = random_fate(self._random), []

        def decide(size: int) -> int:
            kept.append(fate(size))
            return kept[-1]

        self._disk.cut_power(decide)
        self._write_back()
        return tuple(kept)

    def damage(self) -> int | None:
        """Flip a byte of the log that is known to be synced, and return its offset."""
        if not (size := damageable_bytes(self._actor)):
            return None
        offset, self._actor.damaged = self._random.randrange(size), True
        self._disk.flip(LOG, offset)
        self._write_back()
        return offset

    def real_checksum(self) -> int:
        return checksum(self._read())

    def _read(self) -> dict[str, bytes]:
        return {file.name: file.read_bytes() for file in self._folder.glob("*")}

    def _write_back(self) -> None:
        for file in self._folder.glob("*"):
            file.unlink()
        for name, data in image_of(self._disk).items():
            (self._folder / name).write_bytes(data)
