"""Numbers disks by what their node could ever read from them, not by how the bytes lie."""

from raftlab.nemesis.explore.keys import key_of
from raftlab.nemesis.explore.shelf import Shelf
from raftlab.transport.simdisk import SimDisk
from raftlab.transport.storage import Storage
from raftlab.transport.wal import STAGING, Damaged, WriteAheadLog
from raftlab.transport.world import System

Mounted = tuple[SimDisk, Storage | None]


class Disks(Shelf[Mounted]):
    def __init__(self, system: System) -> None:
        super().__init__(self._key_of)
        self._system = system
        self._keys: dict[bytes, bytes] = {}  # by the disk's exact state, since recovery is slow
        plain = Storage(SimDisk(), system.codec)
        self._bookkeeping = {*vars(plain), *vars(WriteAheadLog(SimDisk()))}

    def _key_of(self, mounted: Mounted) -> bytes:
        exact = key_of(mounted)
        if exact not in self._keys:
            try:
                self._keys[exact] = key_of(self._meaning(mounted))
            except Damaged:
                self._keys[exact] = exact
        return self._keys[exact]

    def _meaning(self, mounted: Mounted) -> object:
        disk, storage = mounted
        staged = bytes(disk.files[STAGING].cached) if STAGING in disk.files else b""
        # A subclass may keep more than positions in the file, such as a cache.
        added = [
            {name: value for name, value in vars(layer).items() if name not in self._bookkeeping}
            for layer in ((storage, storage.log) if storage else ())
        ]
        as_it_is, after_power_cut = self.copy(mounted)[0], self.copy(mounted)[0]
        after_power_cut.cut_power(lambda size: 0)
        return self._recover(as_it_is), self._recover(after_power_cut), staged, added

    def _recover(self, disk: SimDisk) -> object:
        return self._system.storage(disk, self._system.codec).recover()
