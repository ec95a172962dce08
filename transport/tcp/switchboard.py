"""Who is reached over which connection: dialling, accepting, and checking who is there."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NoReturn

import trio

from raftlab.node.contract import OPERATOR, Message
from raftlab.transport.codec import Codec, encode
from raftlab.transport.errors import BadInput
from raftlab.transport.tcp.address import split_address
from raftlab.transport.tcp.connection import Connection
from raftlab.transport.tcp.poller import Poller
from raftlab.transport.tcp.stragglers import Stragglers
from raftlab.transport.tcp.tls import Tls
from raftlab.transport.tcp.wire import (
    MAX_FRAME_BYTES,
    UNDECODABLE,
    Dismissed,
    Hello,
    Violation,
    pack_frame,
)

GREETING_SECONDS = 5  # to resolve, connect, shake hands and trade hellos
REDIAL_SECONDS = 0.01
MAX_ACCEPTED = 4096

_ENDINGS = (OSError, EOFError, UnicodeError, BadInput, Violation, Dismissed, trio.TooSlowError)
log = logging.getLogger("raftlab.network")


class Switchboard:
    _nursery: trio.Nursery

    def __init__(
        self,
        hello: Hello,
        codec: Codec,
        handled: Sequence[type[Message]],
        routes: Mapping[str, str],
        tls: Tls | None,
        poller: Poller,
        on_message: Callable[[str, int, int, Message], None],
        on_lost: Callable[[str], None],
    ) -> None:
        """`on_message` takes the sender, its life, the serial and the message."""
        self.troubles: dict[str, str] = {}  # why each name could not be reached when last tried
        self.last_reached: Hello | None = None
        self.last_resorts: dict[str, str] = {}  # where to dial a caller that is not on the line
        self._hello, self._codec, self._tls, self._poller = hello, codec, tls, poller
        self._on_message, self._on_lost = on_message, on_lost
        self._from_peers = frozenset(handled)
        self._from_clients = frozenset(kind for kind in handled if kind.public)
        self._fixed_routes = set(routes)
        self._routes = dict(routes)
        self._dialled: dict[str, Connection] = {}
        self._callers: dict[str, Connection] = {}  # where each was last heard from
        self._accepted = 0
        self._last_refusal = ""
        self._unflushed: dict[Connection, None] = {}
        self._stragglers = Stragglers()

    def start(self, nursery: trio.Nursery, listeners: Sequence[trio.SocketListener]) -> None:
        self._nursery = nursery
        if listeners:
            nursery.start_soon(trio.serve_listeners, self._answer, list(listeners))

    def learn_route(self, name: str, address: str) -> None:
        if name not in self._fixed_routes and self._routes.get(name) != address:
            self._routes[name] = address
            if name in self._dialled:
                self._dialled[name].scope.cancel()

    def fix_route(self, name: str, address: str) -> None:
        """Add a route that, like those given at the start, outranks what the node learns."""
        self.learn_route(name, address)
        self._fixed_routes.add(name)

    def send(self, receiver: str, serial: int, message: Message) -> None:
        """Queue a message until `flush`. It is lost if there is no way to its receiver."""
        connection = self._dialled.get(receiver) or self._connection_to(receiver)
        if connection is None:
            return
        payload = encode(message)
        if len(payload) > MAX_FRAME_BYTES:
            kind = type(message).__name__
            log.error("dropped a %s for %r: it is over %d bytes", kind, receiver, MAX_FRAME_BYTES)
            return
        connection.put(pack_frame(serial, payload))
        self._unflushed[connection] = None

    def flush(self) -> None:
        for connection in self._unflushed:
            connection.flush()
            self._stragglers.look_at(connection)
        self._unflushed.clear()

    def _connection_to(self, name: str) -> Connection | None:
        if name in self.last_resorts and name not in self._callers:
            self.fix_route(name, self.last_resorts.pop(name))
        if name not in self._routes and (self._hello.peer or name == OPERATOR):
            return self._callers.get(name)
        connection = self._dialled[name] = Connection()
        self._nursery.start_soon(self._dial, name, connection)
        return connection

    # Dialling

    async def _dial(self, name: str, connection: Connection) -> None:
        try:
            with connection.scope:
                if name in self.troubles:
                    await trio.sleep(REDIAL_SECONDS)
                with trio.fail_after(GREETING_SECONDS):
                    self.last_reached = other = await self._call(name, connection)
                if self.troubles.pop(name, None):
                    log.info("reached %r", name)
                await connection.exchange(self._poller, partial(self._deliver, name, other, None))
        except* _ENDINGS as group:
            reason = _explain(group, connection)
            if self.troubles.get(name) != reason:
                log.info("cannot reach %r: %r", name, reason)
            self.troubles[name] = reason
        finally:
            del self._dialled[name]
            connection.close()
        self._on_lost(name)

    async def _call(self, name: str, connection: Connection) -> Hello:
        host, port = split_address(self._routes.get(name, name))
        connection.attach(await trio.open_tcp_stream(host, port))
        if self._tls:
            await connection.secure(self._tls.dialling, host)
        connection.say(self._hello)
        other = await connection.hear_hello()
        self._check_kinship(other)
        if name in self._routes and other.name != name:
            raise Violation(f"{other.name!r} answers at the address of {name!r}")
        return other

    # Answering

    async def _answer(self, stream: trio.SocketStream) -> None:
        connection, other = Connection(), None
        self._accepted += 1
        try:
            connection.attach(stream)
            with trio.fail_after(GREETING_SECONDS):
                other = await self._admit(connection)
            deliver = partial(self._deliver, other.name, other, connection)
            if not other.peer:
                self._stragglers.watch(connection, other.name)
            with connection.scope:
                await connection.exchange(self._poller, deliver, self._stragglers.look_at)
        except* _ENDINGS as group:
            reason, level = _explain(group, connection), logging.DEBUG
            refused = group.subgroup(Violation) or not (other or group.subgroup(EOFError))
            if refused and reason != self._last_refusal:  # the refused redial many times a second
                self._last_refusal, level = reason, logging.WARNING
            log.log(level, "hung up on %r: %r", other.name if other else "a stranger", reason)
        finally:
            self._accepted -= 1
            self._stragglers.forget(connection)
            if other and self._callers.get(other.name) is connection:
                del self._callers[other.name]
            connection.close()

    async def _admit(self, connection: Connection) -> Hello:
        if self._accepted > MAX_ACCEPTED:
            raise Violation(f"this node already has {MAX_ACCEPTED} connections")
        certified = await connection.secure(self._tls.listening, None) if self._tls else None
        other = await connection.hear_hello()
        self._check_kinship(other)
        if other.name in (OPERATOR, self._hello.name) or (
            not other.peer and other.name in self._routes
        ):
            raise Violation(f"the name {other.name!r} is taken")
        if other.peer and certified is not None and other.name not in certified:
            raise Violation(f"the certificate of member {other.name!r} does not hold that name")
        connection.say(self._hello)
        return other

    def _check_kinship(self, other: Hello) -> None:
        own = self._hello
        if other.version != own.version:
            raise Violation(f"wire version {other.version} met version {own.version}")
        if other.cluster != own.cluster and all(each.peer or each.cluster for each in (own, other)):
            raise Violation(f"{own.name} is of cluster {own.cluster!r}, not {other.cluster!r}")
        if own.peer and other.peer and other.application != own.application:
            raise Violation(f"{own.name} runs {own.application}, not {other.application}")

    def _deliver(
        self, sender: str, other: Hello, caller: Connection | None, serial: int, payload: bytes
    ) -> None:
        try:
            message = self._codec.decode(payload)
        except UNDECODABLE as error:
            raise Violation(f"not a message: {str(error)[:200]}") from None
        if type(message) not in (self._from_peers if other.peer else self._from_clients):
            _refuse(message, other)
        if caller:
            self._callers[sender] = caller
        self._on_message(sender, other.life, serial, message)


def _refuse(message: Message, other: Hello) -> NoReturn:
    role = "member" if other.peer else "client"
    raise Violation(f"this node takes no {type(message).__name__} from a {role}")


def _explain(error: BaseException, connection: Connection) -> str:
    """The reason why a connection ends, which the other side is told if it is to blame."""
    if isinstance(error, BaseExceptionGroup):
        return _explain(error.exceptions[0], connection)
    if isinstance(error, OSError) and error.__cause__:  # trio wraps failures to connect
        return _explain(error.__cause__, connection)
    if isinstance(error, Violation):
        connection.dismiss(str(error))
    if isinstance(error, trio.TooSlowError):
        return f"no hello within {GREETING_SECONDS} s"
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return str(error)
