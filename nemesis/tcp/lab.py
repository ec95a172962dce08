"""The lab of real processes: one for each server, with the clients and the proxies in this one."""

import logging
from functools import partial
from pathlib import Path

import attrs

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.tcp.control import Route
from raftlab.nemesis.tcp.launcher import Launcher
from raftlab.nemesis.tcp.realtime import RealLab, as_listener, listen, watch_for_loops
from raftlab.nemesis.tcp.records import Dropped, Journal
from raftlab.nemesis.tcp.server import Server
from raftlab.node.contract import Message, Observation
from raftlab.transport import blame, steps
from raftlab.transport.simdisk import Failure
from raftlab.transport.tcp.host import Halted, Host
from raftlab.transport.tcp.journal import Batch, Commanded, Journalist, Raised
from raftlab.transport.tcp.proxy import Proxy

# The clients' hosts would complain of every connection that the nemesis breaks.
logging.getLogger("raftlab").addHandler(logging.NullHandler())


class TcpLab(RealLab[Server]):
    def __init__(self, plan: Plan, launcher: Launcher, folder: Path, speed: float) -> None:
        super().__init__(plan, launcher, folder, speed)
        self.routes: list[Route] = []  # to the proxy that stands before each node
        self._journal: Journal = []  # the clients share it, so its order is the history's
        self._clients: dict[str, Host] = {}
        self._client_addresses: dict[str, str] = {}
        self._proxy = Proxy(self.network, self.clock.true_us, self._on_drop, speed)
        self._witnessed_us = 0
        self.judge.clock = lambda: self._witnessed_us

    def journals(self) -> list[Journal]:
        """After the run."""
        servers = self.servers.items()
        return [self._journal, *([(n, entry) for entry in each.entries()] for n, each in servers)]

    def witness(self, name: str, batch: Batch, observed: list[list[Observation]]) -> None:
        self._witnessed_us = batch.time
        for each, observations in zip(batch.inputs, observed, strict=True):
            if isinstance(each, Commanded):
                self.judge.before(steps.Command(batch.time, name, each.message))
            if observations:
                self.judge.observe(name, observations)

    async def boot(self) -> None:
        await self.nursery.start(watch_for_loops)
        await super().boot()

    # Links

    def _publish(self, name: str) -> None:
        front, address = listen()
        locate = partial(self._locate, name)
        self.nursery.start_soon(self._proxy.serve, as_listener(front), name, locate)
        self.routes.append(route := Route(name, address))
        for server in self.servers.values():
            server.order(route)
        for client in self._clients.values():
            route.teach(client.switchboard)

    def _locate(self, name: str) -> str | None:
        server = self.servers.get(name)
        return server.address if server else self._client_addresses.get(name)

    def _on_drop(self, link: steps.Link, life: int, serial: int, reason: steps.DropReason) -> None:
        self._journal.append((link[1], Dropped(self.now, link[0], life, serial, reason)))

    # Nodes

    def make_server(self, name: str) -> Server:
        self._publish(name)
        return Server(name, self)

    def start_client(self, name: str) -> None:
        if any(route.name == name for route in self.routes):
            return
        self._publish(name)
        plan, system = self.plan, self.judge.protocol.system
        seed, sink = self.random.getrandbits(32), partial(self._add_batch, name)
        journalist = Journalist(attrs.evolve(self.clock), 1, seed, sink)
        try:
            node = system.client(name, plan.cluster(), plan.options)
        except blame.FAILURES as error:
            journalist.note_failed_start()
            self._blame(name, error)
            return
        self._clients[name] = host = Host(node, system.codec, seam=journalist.seam)
        for route in self.routes:
            route.teach(host.switchboard)
        self.nursery.start_soon(self._run_client, name)

    async def _run_client(self, name: str) -> None:
        listener, self._client_addresses[name] = listen()
        try:
            await self._clients[name].run([as_listener(listener)])
        except Halted:
            pass
        except Exception as error:
            self._blame(name, error)
        finally:
            del self._clients[name], self._client_addresses[name]

    def _add_batch(self, name: str, batch: Batch, observed: list[list[Observation]]) -> None:
        self._journal.append((name, batch))
        self.witness(name, batch, observed)

    def _blame(self, name: str, error: BaseException) -> None:
        self._journal.append((name, Raised.of(error, self.now)))
        self.stop()

    # The lab

    def mark(self, mark: steps.Mark) -> None:
        # Probes and deadlines speak of wall time. The simulator judges recovery afterwards.
        if not isinstance(mark, steps.Probe | steps.Deadline):
            self._journal.append((mark.actor, mark))
        super().mark(mark)

    def is_up(self, name: str) -> bool:
        return name in self._clients or super().is_up(name)

    def command(self, name: str, message: Message) -> None:
        if client := self._clients.get(name):
            client.command(message)
        elif server := self.servers.get(name):
            server.ask(server.command, message)

    def cut_power(self, name: str) -> None:
        if server := self.servers.get(name):
            server.ask(server.cut_power)

    def set_clock(self, name: str, rate: float, jump_us: int = 0) -> None:
        self.server(name).set_clock(rate, jump_us)

    def set_disk(self, name: str, delay_us: int = 0, failure: Failure | None = None) -> None:
        self.server(name).set_disk(delay_us, failure)

    def damage(self, name: str) -> None:
        if server := self.servers.get(name):
            # At once, so that no change of members that is asked for meanwhile relies on it.
            self.judge.survey.damaged.add(name)
            server.ask(server.damage)
