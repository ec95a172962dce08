"""A proxy for bytes that it cannot read. The owner of the source port tells it who has dialled."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import attrs
import psutil
import trio

from raftlab.transport.network import Network
from raftlab.transport.steps import Link
from raftlab.transport.tcp.proxy import dial

POLL_SECONDS = 0.01


@attrs.frozen
class Relay:
    """Stands before one node. A cut stalls the bytes until it heals, as TCP's resending would."""

    network: Network
    name: str
    address: str  # where the node really listens
    pids: Callable[[], Mapping[str, int]]  # of the nodes that are up

    async def carry(self, near: trio.SocketStream) -> None:
        try:
            ports = (near.socket.getpeername()[1], near.socket.getsockname()[1])
        except OSError:
            return  # the dialler has gone already
        if not (far := await dial(self.address)):  # first, since the search is far dearer
            return
        pids = dict(sorted(self.pids().items(), key=lambda item: item[0] == self.name))
        async with far, trio.open_nursery() as nursery:
            if dialler := await trio.to_thread.run_sync(find_dialler, pids, ports):
                nursery.start_soon(self._pump, near, far, (dialler, self.name))
                nursery.start_soon(self._pump, far, near, (self.name, dialler))

    async def _pump(self, source: trio.SocketStream, sink: trio.SocketStream, link: Link) -> None:
        with suppress(trio.BrokenResourceError):
            async for data in source:
                await self._until_whole(link)
                await sink.send_all(data)
        await self._until_whole(link)
        with suppress(trio.BrokenResourceError):
            await sink.send_eof()

    async def _until_whole(self, link: Link) -> None:
        while self.network.blocks(link):
            await trio.sleep(POLL_SECONDS)


def find_dialler(pids: Mapping[str, int], ports: tuple[int, int]) -> str | None:
    """The node whose process, or some child of it, holds the connection between these ports."""
    for name, pid in pids.items():
        with suppress(psutil.Error):  # it died meanwhile
            parent = psutil.Process(pid)
            if _holds(parent, ports):
                return name
    # Finding children takes a look at every process, so it comes second.
    for name, pid in pids.items():
        with suppress(psutil.Error):
            if any(_holds(each, ports) for each in psutil.Process(pid).children(recursive=True)):
                return name
    return None


def _holds(process: psutil.Process, ports: tuple[int, int]) -> bool:
    connections = process.net_connections("tcp")
    return any(c.laddr and c.raddr and (c.laddr.port, c.raddr.port) == ports for c in connections)
