"""Runs a node's disk requests in a thread. Those that pile up during a sync share the next one."""

import socket
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

import trio

from raftlab.node.contract import DiskRequest
from raftlab.transport.errors import BadInput
from raftlab.transport.storage import Storage
from raftlab.transport.tcp.poller import Poller

PATIENCE_SECONDS = 60
_LOOKS = 20  # counted and not timed, so that a paused process does not blame its disk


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
        self._news: deque[Callable[[], None]] = deque()  # from the thread, with a byte for each
        self._started = self._finished = 0  # groups
        self.failed = False

    def submit(self, requests: Sequence[DiskRequest]) -> None:
        self._queue.put(requests)

    async def run(self, poller: Poller) -> None:
        """When cancelled, it finishes what was submitted, unless the disk has `failed`."""
        ear, mouth = socket.socketpair()
        with ear, mouth, poller.watching(ear, lambda: self._hear(ear)):
            async with trio.open_nursery() as nursery:
                patience = trio.CancelScope(shield=True)
                nursery.start_soon(self._await_work, mouth, patience)
                try:
                    await self._watch()
                    poller.ask_for_pump()
                    await trio.sleep_forever()
                finally:
                    self._queue.put(())
                    patience.relative_deadline = 0 if self.failed else PATIENCE_SECONDS

    async def _await_work(self, mouth: socket.socket, patience: trio.CancelScope) -> None:
        with patience:  # a call into a dead disk never returns, and must not keep the process
            await trio.to_thread.run_sync(self._work, mouth, abandon_on_cancel=True)
        self.failed |= patience.cancelled_caught

    def _hear(self, ear: socket.socket) -> None:
        for _ in ear.recv(4096):
            self._news.popleft()()

    async def _watch(self) -> None:
        watched, looks = self._started, 0
        while looks < _LOOKS:
            await trio.sleep(PATIENCE_SECONDS / _LOOKS)
            looks = looks + 1 if self._finished < self._started == watched else 0
            watched = self._started
        self.failed = True
        self._on_failure(f"the disk has not answered for {PATIENCE_SECONDS} s")

    def _work(self, mouth: socket.socket) -> None:
        while True:
            waiting = [self._queue.get()]
            waiting += [self._queue.get() for _ in range(self._queue.qsize())]
            if group := [request for requests in waiting for request in requests]:
                self._started += 1
                try:
                    results = self._storage.run(group)
                except (OSError, BadInput) as error:
                    self.failed = True
                    self._tell(mouth, partial(self._on_failure, self._describe(error)))
                    return
                self._finished += 1
                self._tell(mouth, partial(self._on_done, results))
            if not waiting[-1]:
                return

    def _tell(self, mouth: socket.socket, news: Callable[[], None]) -> None:
        self._news.append(news)
        mouth.send(b".")

    def _describe(self, error: Exception) -> str:
        if isinstance(error, OSError):
            return f"cannot write to {self._storage.log.files.describe('')}: {error}"
        return str(error)
