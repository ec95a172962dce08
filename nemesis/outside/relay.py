"""A proxy for bytes that it cannot read. The owner of the source port tells it who has dialled."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from math import inf

import attrs
import psutil
import trio

from raftlab.transport.network import Network
from raftlab.transport.tcp.proxy import dial

POLL_SECONDS = 0.01

Ports = tuple[int, int]  # of the dialler, and of the relay


class Owners:
    """Which node holds which connection. A census reads all sockets, so relays share it."""

    def __init__(self, pids: Callable[[], Mapping[str, int]]) -> None:
        self._pids = pids  # of the nodes that are up
        self._census: dict[Ports, str] = {}
        self._census_began = -inf
        self._turn = trio.Lock()

    async def find(self, ports: Ports, accepted: float) -> str | None:
        async with self._turn:
            if self._census_began <= accepted:
                self._census_began = trio.current_time()
                self._census = await trio.to_thread.run_sync(dict, _owned_ports(self._pids()))
            return self._census.get(ports)


def _owned_ports(pids: Mapping[str, int]) -> Iterator[tuple[Ports, str]]:
    for name, pid in pids.items():
        with suppress(psutil.Error):  # it died meanwhile
            parent = psutil.Process(pid)
            for process in (parent, *parent.children(recursive=True)):
                for each in process.net_connections("tcp"):
                    if each.laddr and each.raddr:
                        yield (each.laddr.port, each.raddr.port), name


@attrs.define
class _Call:
    ports: Ports
    accepted: float
    dialler: str | None = None  # not looked up until a cut makes it matter


@attrs.frozen
class Relay:
    """Stands before one node. A cut stalls the bytes until it heals, as TCP's resending would."""

    network: Network
    name: str
    address: str  # where the node really listens
    owners: Owners

    async def carry(self, near: trio.SocketStream) -> None:
        try:
            ports = (near.socket.getpeername()[1], near.socket.getsockname()[1])
        except OSError:
            return  # the dialler has gone already
        call = _Call(ports, trio.current_time())
        if far := await dial(self.address):
            async with far, trio.open_nursery() as nursery:
                nursery.start_soon(self._pump, call, near, far, True)
                nursery.start_soon(self._pump, call, far, near, False)

    async def _pump(
        self, call: _Call, source: trio.SocketStream, sink: trio.SocketStream, inward: bool
    ) -> None:
        with suppress(trio.BrokenResourceError):
            async for data in source:
                if not await self._await_passage(call, inward):
                    break
                await sink.send_all(data)
        await self._await_passage(call, inward)
        with suppress(trio.BrokenResourceError):
            await sink.send_eof()

    async def _await_passage(self, call: _Call, inward: bool) -> bool:
        """False if no living node has dialled: its bytes must not slip through a cut."""
        if not any(self.name in link for link in self.network.cut):
            return True
        call.dialler = call.dialler or await self.owners.find(call.ports, call.accepted)
        if call.dialler is None:
            return False
        link = (call.dialler, self.name) if inward else (self.name, call.dialler)
        while self.network.blocks(link):
            await trio.sleep(POLL_SECONDS)
        return True
