"""One node's processes, life after life. What is asked of it is done in order."""

import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any

import trio

from raftlab.nemesis.tcp.forker import Job, signal_group

if TYPE_CHECKING:
    from raftlab.nemesis.tcp.realtime import RealLab

MAX_PRINTED_BYTES = 4 << 20


class Supervisor:
    def __init__(self, name: str, lab: "RealLab[Any]") -> None:
        self.name, self.lab = name, lab
        self.data = lab.folder / name
        self.pid: int | None = None
        self.life = 0
        self.paused = False
        self.exited = trio.Event()
        self.answered = trio.Event()  # it has written to its channel, or exited
        self._output = lab.folder / f"{name}.output"
        self._asked, self._to_do = trio.open_memory_channel[Callable[[], Awaitable[object]]](inf)

    def ask(self, action: Callable[..., Awaitable[object]], *arguments: object) -> None:
        self._asked.send_nowait(partial(action, *arguments))

    async def settle(self) -> None:
        """Wait until all that was asked so far is done."""
        done = trio.Event()

        async def finish() -> None:
            done.set()

        self.ask(finish)
        await done.wait()

    async def run(self) -> None:
        try:
            async for action in self._to_do:
                await action()
        finally:
            self._signal(signal.SIGKILL)

    def printed(self) -> str:
        data = self._output.read_bytes() if self._output.exists() else b""
        return data[-MAX_PRINTED_BYTES:].decode(errors="replace")

    # For subclasses

    async def begin_life(self) -> None:
        """Call `spawn`."""
        raise NotImplementedError

    def hear(self, data: bytes) -> None:
        """The process wrote to its channel."""

    async def after_death(self, surprise: str | None) -> None:
        """The process is gone. If the lab did not end it, `surprise` says how it ended."""

    async def spawn(self, job: Job, *sockets: socket.socket) -> trio.SocketStream:
        """The job gets one end of a channel and then these sockets. Returns the other end."""
        ours, theirs = socket.socketpair()
        channel = trio.SocketStream(trio.socket.from_stdlib_socket(ours))
        with theirs:
            self.pid = await self.lab.launcher.spawn(job, self._output, [theirs, *sockets])
        self.lab.nursery.start_soon(self._listen, channel, self.life)
        return channel

    async def _listen(self, channel: trio.SocketStream, life: int) -> None:
        async with channel:
            with suppress(trio.BrokenResourceError):
                async for data in channel:
                    self.hear(bytes(data))
                    self.answered.set()
        self.exited.set()
        self.answered.set()
        self.ask(self._bury, life)

    async def _bury(self, life: int) -> None:
        if life == self.life and self.pid is not None:
            await self.after_death(await self.end_process() or "was killed by something else")

    async def end_process(self) -> str | None:
        """Waits until all that it said is heard. Returns how it ended, unless by SIGKILL."""
        self._signal(signal.SIGKILL)
        pid, self.pid, self.paused = self.pid, None, False
        assert pid is not None
        code = await self.lab.launcher.end(pid)
        await self.exited.wait()
        if code == -signal.SIGKILL:
            return None
        return f"ended by signal {-code}" if code < 0 else f"exited with code {code}"

    def _signal(self, number: int) -> None:
        if self.pid is not None:
            signal_group(self.pid, number)

    # Actions

    async def start(self) -> None:
        if self.exited.is_set():
            await self._bury(self.life)
        if self.pid is None:
            self.life += 1
            self.exited, self.answered = trio.Event(), trio.Event()
            await self.begin_life()

    async def kill(self, counted: bool) -> None:
        if self.pid is not None:
            surprise = await self.end_process()
            self.lab.took_effect["kill"] += counted and not surprise
            await self.after_death(surprise)

    async def pause(self) -> None:
        if self.pid is not None and not self.paused:
            self.lab.took_effect["pause"] += 1
            self.paused = True
            self._signal(signal.SIGSTOP)

    async def resume(self) -> None:
        if self.paused:
            self.paused = False
            self._signal(signal.SIGCONT)
