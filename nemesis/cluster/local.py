"""A cluster of `raftlab serve` processes on this machine, kept in one folder."""

import fcntl
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM, Signals

import attrs
import trio

from raftlab.nemesis.cluster import admin
from raftlab.nemesis.cluster.layout import LAYOUT, LAYOUT_VERSION, RELAY_REVISION, Layout, Member
from raftlab.nemesis.cluster.processes import Daemon, await_change, stop
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.loading import absolute
from raftlab.transport.tcp.caller import DidNotHappen
from raftlab.transport.wal import LOG

START_SECONDS = 60
DEFAULT_NODES = 3


class LocalCluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.layout = Layout.load(folder)

    @classmethod
    def found(
        cls,
        folder: Path,
        nodes: int | None = None,
        machine: str | None = None,
        *,
        direct: bool = False,
    ) -> "LocalCluster":
        """The cluster in this folder, which is planned first if there is none. Starts nothing."""
        machine = machine and absolute(machine)
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            if not (folder / LAYOUT).exists():
                layout = Layout(LAYOUT_VERSION, secrets.token_hex(8), machine, direct)
                for _ in range(nodes or DEFAULT_NODES):
                    layout.enrol(founder=True)
                layout.save(folder)
        cluster = cls(folder)
        layout = cluster.layout
        for what, asked, actual in [
            ("--nodes", nodes, len(layout.current())),
            ("--machine", machine, layout.machine),
            ("--direct", direct, layout.direct),
        ]:
            if asked and asked != actual:
                has = f"{what} {actual}" if actual else f"no {what}"
                raise BadInput(f"the cluster in {folder} has {has}; leave {what} out")
        return cluster

    def member(self, name: str) -> Member:
        return choose("node", name, self.layout.current())

    def log_of(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    @contextmanager
    def _editing(self) -> Iterator[Layout]:
        """Several commands may run at once. Never await inside."""
        with _locked(self.folder):
            self.layout = Layout.load(self.folder)
            try:
                yield self.layout
            finally:
                self.layout.revision += 1
                self.layout.save(self.folder)

    # Starting

    async def up(self) -> list[str]:
        """Start, resume and heal all, and wait for a leader. Returns why any node failed."""
        with self._editing() as layout:
            layout.groups = []
        names = list(layout.current())
        await self._start(names)
        failures = [failure for name in names if (failure := await self._await_start(name))]
        if 2 * len(failures) >= len(names):
            await self.down()
            raise BadInput(failures[0])
        await self.leader()
        return failures

    async def restart(self, *names: str) -> None:
        """Those that are running get a clean stop first."""
        await self._stop(names, SIGTERM)
        await self._start(names)
        for name in names:
            if failure := await self._await_start(name):
                raise BadInput(failure)

    async def _start(self, names: Sequence[str]) -> None:
        if not self.layout.direct:
            await self._update_relay()
        with self._editing():
            for name in names:
                member = self.member(name)
                if member.state() != "down":
                    self.signal(name, SIGCONT)
                elif not self._is_wiped(name):
                    member.process = Daemon.start(self._arguments(name), self.log_of(name))

    def _is_wiped(self, name: str) -> bool:
        """The node itself could tell only by asking the others, which may all be down."""
        return self.member(name).has_served and not (self.folder / name / LOG).exists()

    def _arguments(self, name: str) -> list[str]:
        layout, member = self.layout, self.member(name)
        arguments = ["-m", "raftlab", "serve", f"--name={name}", f"--data={self.folder / name}"]
        arguments += [f"--listen={member.address}", f"--advertise={member.advertised}"]
        arguments.append(f"--cluster-id={layout.cluster_id}")
        if layout.machine:
            arguments.append(f"--machine={layout.machine}")
        for other, each in layout.members.items():
            if member.founder and each.founder:
                arguments.append(f"--member={other}={each.advertised}")
            elif not member.founder and not each.removed and other != name:
                arguments.append(f"--join={each.address}")
        return arguments

    async def _await_start(self, name: str) -> str | None:
        member = self.member(name)
        if self._is_wiped(name):
            return (
                f"{name} has been a member before, but {self.folder / name / LOG} is gone, so it "
                f"may have forgotten its votes; run `raftlab cluster remove {name}`, and then `add`"
            )
        contact = attrs.evolve(self.layout.contact(), addresses=[member.address])
        with trio.move_on_after(START_SECONDS):
            while not (await admin.survey(contact)).statuses:
                if member.state() == "down":
                    return f"{name} did not start: {self._last_words(name)}"
                await trio.sleep(admin.POLL_SECONDS)
            if not member.has_served:
                with self._editing() as layout:
                    layout.members[name].has_served = True
            return None
        return f"{name} does not answer after {START_SECONDS} s; see {self.log_of(name)}"

    def _last_words(self, name: str) -> str:
        lines = self.log_of(name).read_text(errors="replace").splitlines()
        return lines[-1].removeprefix("raftlab: ") if lines else "its log is empty"

    async def leader(self, timeout_seconds: float = START_SECONDS) -> str:
        """Waits until there is one whose machine is up to date."""
        with trio.move_on_after(timeout_seconds):
            self.layout.require_running()
            wanted = None
            while True:
                if leader := (await admin.survey(self.layout.contact())).leader():
                    wanted = min(wanted or leader.last_index, leader.last_index)
                    if leader.applied >= wanted:
                        return leader.name
                await trio.sleep(admin.POLL_SECONDS)
        raise DidNotHappen(f"no leader after {timeout_seconds:g} s; see the logs in {self.folder}")

    # Stopping

    def signal(self, name: str, number: int) -> Daemon:
        member = self.member(name)
        if member.process is None or member.state() == "down":
            raise BadInput(f"{name} is down; start it with `raftlab cluster restart {name}`")
        member.process.signal(number)
        return member.process

    async def pause(self, *names: str) -> None:
        for name in names:
            await await_change(self.signal(name, SIGSTOP), "running")

    def resume(self, *names: str) -> None:
        for name in names:
            self.signal(name, SIGCONT)

    async def kill(self, *names: str) -> None:
        await self._stop(names, SIGKILL)

    async def down(self) -> None:
        members = self.layout.members.values()
        await stop([member.process for member in members if member.process], SIGTERM)
        if self.layout.relay:
            await stop([self.layout.relay], SIGTERM)

    async def _stop(self, names: Sequence[str], how: Signals) -> None:
        processes = [self.member(name).process for name in names]
        await stop([process for process in processes if process], how)

    # Cutting links

    async def partition(self, groups: list[list[str]]) -> None:
        """Replaces any earlier partition, so no groups heal all. It is in effect on return."""
        if self.layout.direct:
            raise BadInput("this cluster was started with --direct, so no link can be cut")
        self.layout.require_running()
        with self._editing() as layout:
            layout.groups = groups
        await self._update_relay()

    async def _update_relay(self) -> None:
        with self._editing() as layout:
            if layout.relay is None or layout.relay.state() == "down":
                arguments = ["-m", "raftlab.nemesis.cluster.relay", str(self.folder)]
                (self.folder / RELAY_REVISION).write_text("")
                layout.relay = Daemon.start(arguments, self.log_of("relay"))
            relay = layout.relay
        with trio.move_on_after(START_SECONDS):
            while relay.state() != "down":
                if int((self.folder / RELAY_REVISION).read_text() or 0) >= layout.revision:
                    return
                await trio.sleep(admin.POLL_SECONDS)
        raise BadInput(f"the relay does not run: {self._last_words('relay')}")

    # Changing the members

    async def add(self, timeout_seconds: float = START_SECONDS) -> str:
        """Start a new node, and return its name once it has a vote."""
        await self.leader(timeout_seconds)
        with self._editing() as layout:
            name = layout.enrol(founder=False)
        await self.restart(name)
        await admin.add_member(layout.contact(timeout_seconds), name, self.member(name).advertised)
        return name

    async def remove(self, name: str, timeout_seconds: float = START_SECONDS) -> None:
        self.member(name)
        contact = self.layout.contact(timeout_seconds)
        leader = (await admin.survey(contact)).leader()
        if leader is None or leader.changing or name in leader.configuration.members():
            await admin.remove_member(contact, name)  # or else it never got in
        await self._stop([name], SIGTERM)
        with self._editing() as layout:
            layout.members[name].removed = True


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with (folder / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
