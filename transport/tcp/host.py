"""The pump: it feeds a node all waiting inputs, ends the batch, and carries out the effects."""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

import trio

from raftlab.node.client import Client, Unreachable
from raftlab.node.contract import (
    HALTED,
    OPERATOR,
    ROUTE,
    DiskRequest,
    Effects,
    Message,
    Node,
    Observation,
)
from raftlab.transport.codec import Codec
from raftlab.transport.storage import Storage
from raftlab.transport.tcp.bell import Bell
from raftlab.transport.tcp.disk import Disk
from raftlab.transport.tcp.poller import Poller
from raftlab.transport.tcp.seam import (
    BATCH_END,
    COMMAND,
    DISK,
    DISK_FAILURE,
    MESSAGE,
    START,
    TIMER,
    Seam,
)
from raftlab.transport.tcp.switchboard import Switchboard
from raftlab.transport.tcp.timers import Timers
from raftlab.transport.tcp.tls import Tls
from raftlab.transport.tcp.wire import WIRE_VERSION, Hello


class Halted(Exception):
    """The node stopped for good, for this reason."""


class Host:
    """Runs one node for one life. A `Client` needs neither listeners nor storage.

    `routes` maps names to addresses, and outranks the node's ROUTE observations. A client takes a
    name without a route for an address. `observe` is told of every observation, once recorded.
    """

    def __init__(
        self,
        node: Node,
        codec: Codec,
        *,
        cluster_id: str = "",
        application: str = "",
        storage: Storage | None = None,
        routes: Mapping[str, str] | None = None,
        tls: Tls | None = None,
        observe: Callable[[Observation], None] = lambda observation: None,
        seam: Seam = Seam(),  # noqa: B008 - it is frozen
    ) -> None:
        self.node = node
        node.random = Random(seam.seed).random
        self._storage, self._observe = storage, observe
        self._clock, self._life, self._recorder = seam.clock, seam.life, seam.recorder
        self._inbox: list[tuple[str, tuple[Any, ...]]] = []
        self._bell = Bell()
        self._outbox: list[Effects] = []
        self._serial = 0
        self._halt_reason: str | None = None
        self._timers = Timers(seam.clock, self._fire_timers, seam.speed)
        self._poller = Poller(self._pump, self._bell.ring)
        self._disk: Disk | None = None
        if storage:
            self._disk = Disk(storage, self._poster(DISK), self._poster(DISK_FAILURE))
        is_peer = seam.trusting or not isinstance(node, Client)
        hello = Hello(WIRE_VERSION, cluster_id, node.name, is_peer, seam.life, application)
        handled = [k for k in codec.kinds.values() if seam.trusting or hasattr(node, k.handler)]
        self.switchboard = Switchboard(
            hello,
            codec,
            handled,
            routes or {},
            tls,
            self._poller,
            self._poster(MESSAGE),
            self._lost,
        )
        self._inputs: dict[str, Callable[..., None]] = {
            START: node.on_start,
            MESSAGE: lambda sender, life, serial, message: node.receive(sender, message),
            COMMAND: lambda message: node.receive(OPERATOR, message),
            TIMER: node.on_timer,
            DISK: node.confirm,
            DISK_FAILURE: node.on_disk_failure,
            BATCH_END: node.on_batch_end,
        }

    def command(self, message: Message) -> None:
        """Give the node an operator's command, such as a client's `Invoke`. Call it from trio."""
        self._inbox.append((COMMAND, (message,)))
        self._bell.ring()

    async def run(
        self,
        listeners: Sequence[trio.SocketListener] = (),
        *,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Serve until cancelled. Raises `Damaged` at the start or `Halted` later, in no group."""
        recovered = self._storage.recover() if self._storage else ((), ())
        self._inbox.insert(0, (START, recovered))
        del recovered  # it may be as large as the whole state
        with self._poller:
            async with trio.open_nursery() as nursery:
                self.switchboard.start(nursery, listeners)
                nursery.start_soon(self._poller.run)
                nursery.start_soon(self._timers.run)
                if self._disk:
                    nursery.start_soon(self._disk.run, self._poller)
                self._pump()
                task_status.started()
                while self._halt_reason is None:
                    await self._bell.wait()
                    self._pump()
                nursery.cancel_scope.cancel()
        if self._halt_reason is not None:
            raise Halted(self._halt_reason)

    def mark_clean_stop(self) -> None:
        """After `run` was cancelled: from now on, damage to any record is noticed."""
        if self._storage and self._disk and not self._disk.failed:
            self._storage.mark()

    def _poster(self, kind: str) -> Callable[..., None]:
        return lambda *details: self._inbox.append((kind, details))

    def _fire_timers(self, due_us: int) -> None:
        # After a stall, what waits in the sockets may show that no timeout is called for.
        self._poller.read_ready()
        self._inbox.append((TIMER, (due_us,)))
        self._pump()

    def _lost(self, server: str) -> None:
        if isinstance(self.node, Client):
            self.command(Unreachable(server))

    def _pump(self) -> None:
        batch, self._inbox = self._inbox, []
        if not batch:
            return
        self.node.now = self._clock()
        try:
            for kind, details in batch:
                if kind is TIMER:
                    for name in self._timers.take_due(*details):
                        self._feed(TIMER, (name,))
                else:
                    self._feed(kind, details)
            self._feed(BATCH_END, ())
        finally:
            if self._recorder:
                self._recorder.flush()
        self._release_effects()

    def _feed(self, kind: str, details: tuple[Any, ...]) -> None:
        if self._halt_reason is not None:
            return
        node = self.node
        try:
            self._inputs[kind](*details)
        except BaseException as error:
            # Other tasks may pump before they are cancelled, and a broken node must not go on.
            self._halt_reason = repr(error)
            raise
        finally:
            effects = node.effects
            if self._recorder:
                self._recorder.record(kind, details, node.now, effects)
        if effects.sends or effects.timers or effects.observations or effects.disk:
            self._keep(effects)
            node.effects = Effects()

    def _keep(self, effects: Effects) -> None:
        """Act on what later inputs of the batch depend on. The rest waits for the recorder."""
        self._outbox.append(effects)
        for name, delay_us in effects.timers:
            self._timers.set(name, delay_us)
        for observation in effects.observations:
            if observation[0] == ROUTE:
                self.switchboard.learn_route(*observation[1:])
            elif observation[0] == HALTED:
                self._halt_reason = str(observation[1])
                self._bell.ring()

    def _release_effects(self) -> None:
        outbox, self._outbox = self._outbox, []
        requests: list[DiskRequest] = []
        for effects in outbox:
            requests += effects.disk
            for receiver, message in effects.sends:
                self._serial += 1
                if receiver == self.node.name:
                    self._inbox.append((MESSAGE, (receiver, self._life, self._serial, message)))
                    self._bell.ring()
                else:
                    self.switchboard.send(receiver, self._serial, message)
        self.switchboard.flush()
        if requests:
            if self._disk is None:
                raise TypeError(f"{self.node.name} wrote to a disk, but its host has no storage")
            self._disk.submit(requests)
        for effects in outbox:
            for observation in effects.observations:
                self._observe(observation)
