"""Real files that journal each change before they make it, and that fail on demand.

From this journal the lab learns what a dead node had written but not synced.
"""

import errno
import os
import signal
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from raftlab.node.contract import DiskRequest
from raftlab.transport.codec import Codec
from raftlab.transport.errors import BadInput
from raftlab.transport.files import RealFiles
from raftlab.transport.simdisk import Failure
from raftlab.transport.storage import Storage
from raftlab.transport.tcp.journal import Clock, Group, JournalFile, Record


class Change(Record):
    operation: str  # a method of `Files`
    arguments: tuple[Any, ...]
    failure: Failure | None = None


class JournalledFiles(RealFiles):
    def __init__(self, folder: Path, journal: JournalFile) -> None:
        super().__init__(folder)
        self.journal = journal
        self.failure: Failure | None = None  # both as in `SimDisk`
        self.fuse: int | None = None

    def describe(self, name: str) -> str:
        return f"{self.folder.name}/{name}"  # nodes repeat it, so it must be the simulator's

    def create(self, name: str) -> None:
        self._announce("create", name)
        super().create(name)

    def write(self, name: str, offset: int, data: bytes) -> None:
        self._announce("write", name, offset, data)
        if self.failure == "full":
            super().write(name, offset, data[: len(data) // 2])
            self._fail(errno.ENOSPC)
        super().write(name, offset, data)

    def truncate(self, name: str, size: int) -> None:
        self._announce("truncate", name, size)
        super().truncate(name, size)

    def rename(self, name: str, new_name: str) -> None:
        self._announce("rename", name, new_name)
        super().rename(name, new_name)

    def sync(self, name: str) -> None:
        self._announce("sync", name)
        if self.failure == "sync":
            self._fail(errno.EIO)
        super().sync(name)

    def sync_folder(self) -> None:
        self._announce("sync_folder")
        super().sync_folder()

    def _announce(self, operation: str, *arguments: Any) -> None:
        if self.fuse is not None:
            if not self.fuse:
                os.kill(os.getpid(), signal.SIGKILL)
            self.fuse -= 1
        self.journal.add(Change(operation, arguments, self.failure))

    def _fail(self, code: int) -> None:
        self.failure = None
        raise OSError(code, os.strerror(code))


class JournalledStorage(Storage):
    """Wraps a protocol's storage. As in the simulator, one group at most is ever unconfirmed."""

    def __init__(
        self, kind: type[Storage], files: JournalledFiles, codec: Codec, clock: Clock
    ) -> None:
        self.files, self._inner = files, kind(files, codec)
        self.log, self.codec = self._inner.log, codec
        self.trouble = Group()  # what the coming groups meet
        self._clock, self._group = clock, Group()
        self._turn = threading.Lock()

    def recover(self) -> Any:
        return self._inner.recover()

    def run(self, requests: Sequence[DiskRequest]) -> list[bytes | None]:
        self._turn.acquire()
        trouble = self.trouble
        self._group = group = Group(len(requests), trouble.delay_us, trouble.failure)
        self.files.failure, trouble.failure = group.failure, None
        self.files.journal.add_with_next(group)
        if group.delay_us:
            time.sleep(self._clock.wall_seconds(group.delay_us))
        try:
            return self._inner.run(requests)
        except OSError as error:
            raise BadInput(str(error)) from None  # so that the host passes on these very words

    def finished_group(self) -> Group:
        return self._group

    def release(self) -> None:
        """The confirmation of the last group is in the journal, so the next may begin."""
        self._turn.release()
