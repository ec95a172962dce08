"""What runs in the process of a node under attack."""

import os
import socket
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import attrs
import trio

from raftlab.nemesis import protocols
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.tcp import control
from raftlab.nemesis.tcp.realtime import as_listener, watch_for_loops
from raftlab.node.contract import Observation
from raftlab.transport import blame
from raftlab.transport.tcp.host import Halted, Host
from raftlab.transport.tcp.journal import Batch, Clock, Drift, Group, Started, Wrote
from raftlab.transport.tcp.journal_host import ServerJournals
from raftlab.transport.tcp.tasks import background
from raftlab.transport.tcp.wire import Framer
from raftlab.transport.wal import Damaged


def warm_up(protocol: str, bug: str | None) -> None:
    _ = protocols.find(protocol, bug).system.codec


@attrs.frozen
class NodeJob:
    plan: Plan
    data: Path  # named after the node
    life: int
    seed: int
    clock: Clock
    trouble: Group
    routes: Sequence[control.Route]

    def __call__(self, channel: socket.socket, listener: socket.socket) -> None:
        channel.setblocking(True)
        trio.run(_NodeProcess(self, channel).run, listener)


class _NodeProcess:
    def __init__(self, job: NodeJob, channel: socket.socket) -> None:
        self._job, self._channel = job, channel
        self._system = job.plan.find_protocol().system
        self._journals = ServerJournals(
            self._system, job.data, job.clock, job.life, job.seed, self._report
        )
        self._journals.storage.trouble = job.trouble

    def _report(self, batch: Batch, observed: list[list[Observation]]) -> None:
        if any(observed) or any(type(each) in (Started, Wrote) for each in batch.inputs):
            with suppress(ConnectionError):  # `_take_orders` meets it too
                self._channel.sendall(control.pack((batch, observed)))

    async def run(self, listener: socket.socket) -> None:
        journals = self._journals
        try:
            await self._serve(as_listener(listener))
        except (Halted, Damaged) as reason:
            print(reason)
            journals.journalist.note_failed_start()
        except (*blame.FAILURES, BaseExceptionGroup) as error:
            traceback.print_exc()
            journals.journalist.note_failed_start()
            journals.note_error(error)

    async def _serve(self, listener: trio.SocketListener) -> None:
        job, system, journals = self._job, self._system, self._journals
        async with background() as nursery:
            await nursery.start(watch_for_loops)
            host = Host(
                system.server(job.data.name, job.plan.cluster(), job.plan.options),
                system.codec,
                storage=journals.storage,
                seam=journals.journalist.seam,
            )
            for route in job.routes:
                route.teach(host.switchboard)
            nursery.start_soon(self._take_orders, host)
            await host.run([listener])

    async def _take_orders(self, host: Host) -> None:
        framer = Framer()
        with suppress(ConnectionError):
            while True:
                await trio.lowlevel.wait_readable(self._channel)
                if not (data := self._channel.recv(1 << 16)):
                    break
                for order in control.unpack(framer, data):
                    self._obey(host, order)
        os._exit(1)  # the controller is gone, or done with this run

    def _obey(self, host: Host, order: control.Order) -> None:
        if isinstance(order, control.Route):
            order.teach(host.switchboard)
        elif isinstance(order, control.Fuse):
            self._journals.storage.files.fuse = order.changes
        elif isinstance(order, Drift):
            self._job.clock.drift = order
        elif isinstance(order, Group):
            self._journals.storage.trouble = order
        else:
            host.command(order)
