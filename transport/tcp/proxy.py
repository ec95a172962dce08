"""A user-space proxy that puts each frame of a connection at the mercy of a `Network`.

It stands before one node, and the dialler's hello tells it the other end, so each direction of
each connection is one directed link. The hosts' own frames always pass: a cut link loses messages
as a black hole does, and no connection breaks. It cannot look into TLS.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from heapq import heappop, heappush
from math import inf

import attrs
import trio

from raftlab.transport.codec import kind_of
from raftlab.transport.network import Network
from raftlab.transport.steps import DropReason, Link
from raftlab.transport.tcp.address import split_address
from raftlab.transport.tcp.bell import Bell
from raftlab.transport.tcp.seam import monotonic_us
from raftlab.transport.tcp.switchboard import GREETING_SECONDS, MAX_ACCEPTED
from raftlab.transport.tcp.wire import (
    CONTROL,
    MAX_HELLO_BYTES,
    Dismissed,
    Framer,
    Violation,
    pack_frame,
    read_control,
)

MAX_HELD_BYTES = 8 << 20  # in each direction; past it the proxy stops reading

_ENDINGS = (OSError, trio.BrokenResourceError, Violation, Dismissed)


@attrs.define
class _End:
    stream: trio.SocketStream
    name: str = ""
    life: int = 0
    greeted: bool = False


@attrs.define
class Proxy:
    """`on_drop` takes the link, the sender's life, the serial of the send, and the reason."""

    network: Network
    clock: Callable[[], int] = monotonic_us  # on which the network's times are meant
    on_drop: Callable[[Link, int, int, DropReason], None] = lambda *drop: None
    speed: float = 1.0  # of the clock against the wall
    _connections: int = attrs.field(default=0, init=False)

    async def serve(
        self, listener: trio.SocketListener, name: str, locate: Callable[[], str | None]
    ) -> None:
        """Stand before a node. `locate` says where it really listens, or None if it is down."""
        await trio.serve_listeners(partial(self._relay, name, locate), [listener])

    async def _relay(
        self, name: str, locate: Callable[[], str | None], near: trio.SocketStream
    ) -> None:
        self._connections += 1
        try:
            address = locate()
            if address and self._connections <= MAX_ACCEPTED and (far := await dial(address)):
                dialler, node = _End(near), _End(far, name)
                async with far, trio.open_nursery() as nursery:
                    nursery.start_soon(_Pipe(self, dialler, node).run)
                    nursery.start_soon(_Pipe(self, node, dialler).run)
        finally:
            self._connections -= 1


async def dial(address: str) -> trio.SocketStream | None:
    with suppress(OSError), trio.move_on_after(GREETING_SECONDS):
        return await trio.open_tcp_stream(*split_address(address))
    return None


class _Pipe:
    """One direction. What a sender sent before it died still arrives, and then its end of file."""

    def __init__(self, proxy: Proxy, sender: _End, receiver: _End) -> None:
        self._proxy, self._sender, self._receiver = proxy, sender, receiver
        self._held: list[tuple[int, int, int, bytes]] = []  # arrival, order, serial, frame
        self._held_bytes = self._order = 0
        self._ended = False
        self._room = Bell()
        self._sleep = trio.CancelScope()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._read)
            with suppress(*_ENDINGS):
                await self._write()
                await self._receiver.stream.send_eof()
            nursery.cancel_scope.cancel()

    async def _read(self) -> None:
        framer, sender = Framer(), self._sender
        with suppress(*_ENDINGS):
            async for data in sender.stream:
                framer.feed(bytes(data))
                while frame := framer.pop() if sender.greeted else framer.pop(MAX_HELLO_BYTES):
                    self._take(*frame)
                self._sleep.cancel()
                while self._held_bytes > MAX_HELD_BYTES:
                    await self._room.wait()
        self._ended = True
        self._sleep.cancel()

    def _take(self, serial: int, payload: bytes) -> None:
        sender, now_us = self._sender, self._proxy.clock()
        if not sender.greeted:
            sender.greeted = True
            with suppress(Dismissed):  # the dialler should hear why it is turned away
                hello = read_control(payload)
                sender.name, sender.life = sender.name or hello.name, hello.life
        network = self._proxy.network
        route = (
            (now_us,) if serial == CONTROL else network.route(self._link, now_us, kind_of(payload))
        )
        if isinstance(route, str):
            self._proxy.on_drop(self._link, sender.life, serial, route)
            return
        frame = pack_frame(serial, payload)
        for arrival_us in route:
            self._order += 1
            self._held_bytes += len(frame)
            heappush(self._held, (arrival_us, self._order, serial, frame))

    @property
    def _link(self) -> Link:
        return self._sender.name, self._receiver.name

    async def _write(self) -> None:
        while self._held or not self._ended:
            wait_us = self._held[0][0] - self._proxy.clock() if self._held else inf
            if wait_us > 0:
                with trio.move_on_after(wait_us / 1e6 / self._proxy.speed) as self._sleep:
                    await trio.sleep_forever()
            else:
                await self._receiver.stream.send_all(self._take_due())
                self._room.ring()

    def _take_due(self) -> bytes:
        proxy, now_us, due = self._proxy, self._proxy.clock(), []
        while self._held and self._held[0][0] <= now_us:
            _, _, serial, frame = heappop(self._held)
            self._held_bytes -= len(frame)
            if serial != CONTROL and proxy.network.blocks(self._link):
                proxy.on_drop(self._link, self._sender.life, serial, "cut-at-delivery")
            else:
                due.append(frame)
        return b"".join(due)
