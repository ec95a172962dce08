"""The lab of an outside system: its processes, a relay before each, and clients in threads."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import trio

from raftlab.nemesis.cluster.layout import free_address
from raftlab.nemesis.outside.program import Program
from raftlab.nemesis.outside.relay import Owners, Relay
from raftlab.nemesis.outside.system import OutsideSystem, Site
from raftlab.nemesis.plan import MAX_CONCURRENCY, Plan
from raftlab.nemesis.tcp.launcher import Launcher
from raftlab.nemesis.tcp.realtime import RealLab, as_listener, listen
from raftlab.node.client import Invoke, Meet, Outcome
from raftlab.node.contract import COMPLETED, Message
from raftlab.transport import blame, steps
from raftlab.transport.tcp.caller import CallFailed, DidNotHappen

TIMEOUT_BEATS = 2
POLLS_PER_BEAT = 5

T = TypeVar("T")


class OutsideLab(RealLab[Program]):
    def __init__(self, system: OutsideSystem, plan: Plan, launcher: Launcher, folder: Path) -> None:
        super().__init__(plan, launcher, folder)
        self.system = system
        self.sites: dict[str, Site] = {}
        self.booted = False
        self.judge.clock = self.clock.true_us
        self._targets: dict[str, deque[str]] = {}  # a client writes to the first until that fails
        self._threads = trio.CapacityLimiter(2 * MAX_CONCURRENCY)
        self._poll_seconds = self.clock.wall_seconds(system.beat_us / POLLS_PER_BEAT)

    async def boot(self) -> None:
        self._lay_out()
        await super().boot()
        read = self.judge.history.workload.read("k0")
        for site in self.sites.values():
            self.awaited = f"a read at {site.name} has not returned"
            while (answer := await self._attempt(site, Invoke(0, read, True)))[0] != "ok":
                self.awaited = f"the last read failed at {answer[1]}"
                if self.judge.violation:
                    return self.stop()
                await trio.sleep(self._poll_seconds)
        self.booted = True
        for site in self.sites.values() if self.system.leads else ():
            self.nursery.start_soon(self._watch_lead, site)
        return None

    def _lay_out(self) -> None:
        peers: dict[str, str] = {}
        taken: list[str] = []
        owners = Owners(self._pids)
        for name in self.plan.cluster():
            for _ in range(2):
                taken.append(free_address(taken))
            self.sites[name] = site = Site(
                name=name,
                data=self.folder / name,
                client_address=taken[-2],
                peer_address=taken[-1],
                peers=peers,
                options=self.plan.options,
                timeout_seconds=self.clock.wall_seconds(TIMEOUT_BEATS * self.system.beat_us),
            )
            front, peers[name] = listen()
            relay = Relay(self.network, name, site.peer_address, owners)
            self.nursery.start_soon(trio.serve_listeners, relay.carry, [as_listener(front)])

    def _pids(self) -> dict[str, int]:
        return {name: server.pid for name, server in self.servers.items() if server.pid}

    def make_server(self, name: str) -> Program:
        return Program(name, self)

    async def _watch_lead(self, site: Site) -> None:
        assert self.system.leads
        led = False
        while True:
            with suppress(OSError, CallFailed):
                leads = await self._in_thread(self.system.leads, site)
                if leads and not led:
                    self.judge.observe(site.name, [("elected",)])
                led = leads
            await trio.sleep(self._poll_seconds)

    async def _in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        return await trio.to_thread.run_sync(
            function, *arguments, abandon_on_cancel=True, limiter=self._threads
        )

    # Clients

    def start_client(self, name: str) -> None:
        self._targets.setdefault(name, deque(self.sites))

    def command(self, name: str, message: Message) -> None:
        if isinstance(message, Meet):
            self._targets[name] = deque(message.servers)
        elif isinstance(message, Invoke):
            self.judge.before(steps.Command(self.now, name, message))
            self.nursery.start_soon(self._operate, name, message)

    async def _operate(self, client: str, invoke: Invoke) -> None:
        targets = self._targets[client]
        reachable = [name for name in targets if not self.network.blocks((client, name))]
        outcome, value = "fail", "the client is cut off"
        if reachable:
            # Writes stay with a node that serves them, and reads look for one that is behind.
            name = self.random.choice(reachable) if invoke.read_only else reachable[0]
            outcome, value = await self._attempt(self.sites[name], invoke)
        if outcome != "ok" and not invoke.read_only:
            targets.rotate(-1)
        self.judge.observe(client, [(COMPLETED, invoke.id, outcome, value)])

    async def _attempt(self, site: Site, invoke: Invoke) -> tuple[Outcome, Any]:
        try:
            result = await self._in_thread(self.system.perform, site, invoke.command)
            if invoke.read_only:
                msgspec.json.encode(result)  # raises now if the history could not be written
            return "ok", result
        except blame.FAILURES as error:
            if not isinstance(error, OSError | CallFailed):
                self.judge.blame(f"the adapter of {site.name}", error)
            harmless = invoke.read_only or isinstance(error, ConnectionRefusedError | DidNotHappen)
            return "fail" if harmless else "info", f"{site.name}: {blame.summary(error)}"
