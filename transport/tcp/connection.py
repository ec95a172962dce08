"""One connection: frames in, frames out through a bounded queue, and a watch on its silence.

It holds a plain non-blocking socket and not a trio stream, so that the pump can send without
waiting for another task's turn. Those turns would be most of a lone request's latency.
"""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress

import trio
from trio.lowlevel import wait_readable, wait_writable

from raftlab.transport.tcp.bell import Bell
from raftlab.transport.tcp.poller import Poller
from raftlab.transport.tcp.wire import (
    CONTROL,
    MAX_HELLO_BYTES,
    PING,
    Framer,
    Goodbye,
    Hello,
    Violation,
    pack_control,
    read_control,
)

MAX_QUEUED_BYTES = 32 << 20
PING_SECONDS = 1
PATIENCE_PINGS = 10  # counted and not timed, so that a stall on this side condemns nobody

_READ_BYTES, _READS_PER_TURN = 64 << 10, 16
_TLS_RECORD_BYTES = 16 << 10  # a read under TLS returns one record, however much is waiting
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Connection:
    """Takes frames from the start, and holds them until `exchange`."""

    _socket: socket.socket

    def __init__(self) -> None:
        self.scope = trio.CancelScope()  # cancel it to hang up
        self._framer = Framer()
        self._queue = bytearray()
        self._blocked = True  # the queue waits for the socket, so `flush` leaves it alone
        self._backlog = Bell()
        self._unheard_pings = self._stuck_pings = 0

    def attach(self, stream: trio.SocketStream) -> None:
        """Take over a stream's socket, on which trio has set TCP_NODELAY."""
        self._socket = socket.socket(fileno=stream.socket.detach())
        self._socket.setblocking(False)

    def close(self) -> None:
        if hasattr(self, "_socket"):
            self._socket.close()

    def held_bytes(self) -> int:
        return len(self._queue) + self._framer.waiting_bytes()

    # Greeting

    async def secure(self, context: ssl.SSLContext, server_host: str | None) -> list[str]:
        """Start TLS, as the server if no host is given. Returns the other certificate's names."""
        self._socket = secured = context.wrap_socket(
            self._socket,
            server_side=server_host is None,
            server_hostname=server_host,
            do_handshake_on_connect=False,
        )
        while True:
            try:
                secured.do_handshake()
            except ssl.SSLWantReadError:
                await wait_readable(secured)
            except ssl.SSLWantWriteError:
                await wait_writable(secured)
            else:
                names = (secured.getpeercert() or {}).get("subjectAltName", ())
                return [str(name[1]) for name in names]

    def say(self, control: Hello | Goodbye) -> None:
        """Ahead of the queue. A hello is the first write and small, so the socket takes it all."""
        self._socket.send(pack_control(control))

    def dismiss(self, reason: str) -> None:
        if not self._queue:  # or it might land inside a half-sent frame
            with suppress(OSError):
                self.say(Goodbye(reason))

    async def hear_hello(self) -> Hello:
        while (frame := self._framer.pop(MAX_HELLO_BYTES)) is None:
            await wait_readable(self._socket)
            self._read()
        return read_control(frame[1])

    # Sending

    def put(self, frame: bytes) -> None:
        """Queue a frame, or lose it if the other side is too far behind. Protocols retry."""
        if len(self._queue) < MAX_QUEUED_BYTES:
            self._queue += frame

    def flush(self) -> None:
        if not self._blocked:
            with suppress(OSError):  # the writing task meets the same error, and reports it
                self._write()
            if self._queue:
                self._blocked = True
                self._backlog.ring()

    def _write(self) -> None:
        try:
            while self._queue:
                del self._queue[: self._socket.send(self._queue)]
                self._stuck_pings = 0
        except _WOULD_BLOCK:
            pass

    async def _write_backlog(self) -> None:
        while True:
            while self._queue:
                await wait_writable(self._socket)
                self._write()
            self._blocked = False
            await self._backlog.wait()

    # Receiving

    def _read(self) -> None:
        for turn in range(_READS_PER_TURN):
            try:
                data = self._socket.recv(_READ_BYTES)
            except _WOULD_BLOCK:
                return
            if not (data or turn):  # frames read just before the end are delivered first
                raise EOFError("the other side hung up")
            self._framer.feed(data)
            if len(data) < _TLS_RECORD_BYTES:
                return

    def _deliver_frames(self, deliver: Callable[[int, bytes], None]) -> None:
        while frame := self._framer.pop():
            self._unheard_pings = 0
            serial, payload = frame
            if serial != CONTROL:
                deliver(serial, payload)
            elif payload:
                read_control(payload)
                raise Violation("a second hello")

    async def exchange(
        self,
        poller: Poller,
        deliver: Callable[[int, bytes], None],
        after_read: Callable[["Connection"], None] = lambda connection: None,
    ) -> None:
        """Carry frames both ways. Ends only by raising a group with the reason."""
        errors: list[Exception] = []
        failed = trio.Event()

        def read() -> None:
            if not errors:
                try:
                    self._read()
                    self._deliver_frames(deliver)
                    after_read(self)
                except Exception as error:  # it must end this task, and not the poller's
                    errors.append(error)
                    failed.set()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._write_backlog)
            nursery.start_soon(self._watch)
            self._deliver_frames(deliver)  # those that came with the hello
            poller.ask_for_pump()
            with poller.watching(self._socket, read):
                await failed.wait()
            raise errors.pop()

    async def _watch(self) -> None:
        while max(self._unheard_pings, self._stuck_pings) < PATIENCE_PINGS:
            await trio.sleep(PING_SECONDS)
            self._unheard_pings += 1
            self._stuck_pings += 1
            self.put(PING)
            self.flush()
        raise TimeoutError(f"the other side stalled for {PATIENCE_PINGS * PING_SECONDS} s")
