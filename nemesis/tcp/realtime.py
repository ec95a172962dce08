"""What every lab of real processes shares: wall time, loopback ports, and the life of a run."""

import socket
from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from pathlib import Path
from typing import Generic, TypeVar

import trio

from raftlab.nemesis.attack import Attack
from raftlab.nemesis.judge import Judge
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.tcp.launcher import Launcher
from raftlab.nemesis.tcp.supervisor import Supervisor
from raftlab.nemesis.watchdog import PATIENCE_SECONDS, watching
from raftlab.node.contract import Message
from raftlab.transport import steps
from raftlab.transport.network import Network
from raftlab.transport.simdisk import Failure
from raftlab.transport.tcp.address import LOOPBACK
from raftlab.transport.tcp.journal import Clock
from raftlab.transport.tcp.tasks import background, first_in
from raftlab.transport.world import is_client

BOOT_SECONDS = 60
# A run that is not over so long after its time limit may be starved, so its clocks stop hurrying.
HURRIED_BEATS = 10

S = TypeVar("S", bound=Supervisor)


def listen() -> tuple[socket.socket, str]:
    """A socket on a port that the system chose, and its address."""
    listener = socket.create_server((LOOPBACK, 0), backlog=1024)
    return listener, f"{LOOPBACK}:{listener.getsockname()[1]}"


def as_listener(bound: socket.socket) -> trio.SocketListener:
    return trio.SocketListener(trio.socket.from_stdlib_socket(bound))


async def watch_for_loops(task_status: trio.TaskStatus[None]) -> None:
    """Interrupts an input that keeps all other tasks from running."""
    ticks = 0
    with watching(lambda: ticks):
        task_status.started()
        while True:
            await trio.sleep(PATIENCE_SECONDS / 10)
            ticks += 1


class RealLab(Generic[S]):
    """A `Lab`, once a subclass says what its servers and clients are."""

    nursery: trio.Nursery

    def __init__(self, plan: Plan, launcher: Launcher, folder: Path, speed: float = 1.0) -> None:
        self.plan, self.launcher, self.folder = plan, launcher, folder
        self.judge = Judge(plan)
        self.random = plan.random("lab")
        self.network = Network(plan.random("network"))
        self.took_effect = self.network.took_effect
        self.clock = Clock(speed, plan.time_limit_us + HURRIED_BEATS * self.judge.protocol.beat_us)
        self.servers: dict[str, S] = {}
        self.awaited = ""  # what holds the boot up, if that is known
        self._agenda: list[tuple[int, int, Callable[[], object]]] = []
        self._serial = 0
        self._sleep = trio.CancelScope()
        self._stopped = False

    def make_server(self, name: str) -> S:
        raise NotImplementedError

    def start_client(self, name: str) -> None:
        raise NotImplementedError

    async def boot(self) -> None:
        """The time limit runs only from the end of this."""
        for name in self.plan.cluster():
            self.start(name)
        for server in list(self.servers.values()):
            await server.settle()

    def run(self) -> None:
        """Carry out the whole attack, and leave no process behind."""
        try:
            trio.run(self._run, restrict_keyboard_interrupt_to_checkpoints=True)
        except BaseExceptionGroup as group:
            raise first_in(group) from None
        finally:
            self.launcher.end_all()

    async def _run(self) -> None:
        async with background() as self.nursery:
            with trio.move_on_after(BOOT_SECONDS) as booting:
                await self.boot()
            if booting.cancelled_caught:
                late = f"the nodes did not come up within {BOOT_SECONDS} s"
                raise TimeoutError(f"{late}; {self.awaited}" if self.awaited else late)
            Attack(self.judge, self).begin()
            await self._keep_agenda()

    async def _keep_agenda(self) -> None:
        agenda = self._agenda
        while not self._stopped:
            wait_us = agenda[0][0] - self.now if agenda else inf
            with trio.move_on_after(self.clock.wall_seconds(max(0, wait_us))) as self._sleep:
                await trio.sleep_forever()
            now_us = self.now
            while agenda and agenda[0][0] <= now_us and not self._stopped:
                heappop(agenda)[2]()

    def printed(self) -> dict[str, str]:
        """What each process wrote to its standard output and error."""
        texts = {f"{name}.output": server.printed() for name, server in self.servers.items()}
        return {name: text for name, text in texts.items() if text}

    # The lab

    @property
    def now(self) -> int:
        return self.clock.true_us()

    def after(self, delay_us: int, action: Callable[[], object]) -> None:
        self._serial += 1
        heappush(self._agenda, (self.now + delay_us, self._serial, action))
        if self._agenda[0][1] == self._serial:
            self._sleep.cancel()

    def stop(self) -> None:
        self._stopped = True
        self._sleep.cancel()

    def mark(self, mark: steps.Mark) -> None:
        self.judge.before(mark)

    def is_up(self, name: str) -> bool:
        return name in self.servers and self.servers[name].pid is not None

    def start(self, name: str) -> None:
        if is_client(name):
            self.start_client(name)
        else:
            self.server(name).ask(self.server(name).start)

    def server(self, name: str) -> S:
        if name not in self.servers:
            self.servers[name] = self.make_server(name)
            self.nursery.start_soon(self.servers[name].run)
        return self.servers[name]

    def kill(self, name: str, counted: bool = True) -> None:
        if server := self.servers.get(name):
            server.ask(server.kill, counted)

    def pause(self, name: str) -> None:
        if server := self.servers.get(name):
            server.ask(server.pause)

    def resume(self, name: str) -> None:
        if server := self.servers.get(name):
            server.ask(server.resume)

    # These need the help of the program that runs, so a subclass supplies those that it can.

    def command(self, name: str, message: Message) -> None:
        raise NotImplementedError

    def cut_power(self, name: str) -> None:
        raise NotImplementedError

    def set_clock(self, name: str, rate: float, jump_us: int = 0) -> None:
        if rate != 1 or jump_us:
            raise NotImplementedError

    def set_disk(self, name: str, delay_us: int = 0, failure: Failure | None = None) -> None:
        if delay_us or failure:
            raise NotImplementedError

    def damage(self, name: str) -> None:
        raise NotImplementedError
