"""Runs a node's disk requests in a thread. Those that pile up during a sync share the next one."""

from collections.abc import Callable, Sequence
from queue import SimpleQueue

import trio

from raftlab.node.contract import DiskRequest
from raftlab.transport.errors import BadInput
from raftlab.transport.storage import Storage

PATIENCE_SECONDS = 60


class Disk:
    """The queue is as bounded as the protocol's unconfirmed writes are."""

    def __init__(
        self,
        storage: Storage,
        on_done: Callable[[list[bytes | None]], None],
        on_failure: Callable[[str], None],
    ) -> None:
        self._storage, self._on_done, self._on_failure = storage, on_done, on_failure
        self._queue: SimpleQueue[Sequence[DiskRequest]] = SimpleQueue()
        self._started = self._finished = 0  # groups
        self.failed = False

    def submit(self, requests: Sequence[DiskRequest]) -> None:
        self._queue.put(requests)

    async def run(self) -> None:
        """When cancelled, it finishes what was submitted, after which the storage is free."""
        async with trio.open_nursery() as nursery:
            token = trio.lowlevel.current_trio_token()
            nursery.start_soon(trio.to_thread.run_sync, self._work, token)
            try:
                await self._watch()
            finally:
                self._queue.put(())

    async def _watch(self) -> None:
        watched, seconds = self._started, 0
        while seconds < PATIENCE_SECONDS:
            await trio.sleep(1)
            seconds = seconds + 1 if self._finished < self._started == watched else 0
            watched = self._started
        self._on_failure(f"the disk has not answered for {PATIENCE_SECONDS} s")

    def _work(self, token: trio.lowlevel.TrioToken) -> None:
        while True:
            waiting = [self._queue.get()]
            waiting += [self._queue.get() for _ in range(self._queue.qsize())]
            if group := [request for requests in waiting for request in requests]:
                self._started += 1
                try:
                    results = self._storage.run(group)
                except (OSError, BadInput) as error:
                    self.failed = True
                    token.run_sync_soon(self._on_failure, self._describe(error))
                    return
                self._finished += 1
                token.run_sync_soon(self._on_done, results)
            if not waiting[-1]:
                return

    def _describe(self, error: Exception) -> str:
        if isinstance(error, OSError):
            return f"cannot write to {self._storage.log.files.describe('')}: {error}"
        return str(error)
