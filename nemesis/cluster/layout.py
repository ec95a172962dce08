"""What a local cluster's folder says of it, in `cluster.json`."""

import os
import random
import socket
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from raftlab.nemesis.cluster.processes import Daemon
from raftlab.transport.errors import BadInput
from raftlab.transport.tcp.address import LOOPBACK
from raftlab.transport.tcp.caller import Contact

LAYOUT_VERSION = 1
LAYOUT = "cluster.json"
RELAY_REVISION = "relay.revision"  # of the layout that the relay has put into effect

# Below the ports that the system hands out, so that they are still free at a restart.
_PORTS = range(20_000, 32_000)


class Member(msgspec.Struct):
    address: str
    advertised: str  # its front at the relay, or else the same
    founder: bool
    removed: bool = False
    process: Daemon | None = None
    has_served: bool = False  # so its folder must never be empty again

    def state(self) -> str:
        return self.process.state() if self.process else "down"


class Layout(msgspec.Struct):
    version: int
    cluster_id: str
    machine: str | None
    direct: bool
    members: dict[str, Member] = {}
    groups: list[list[str]] = []  # cut off from each other, and from the rest
    relay: Daemon | None = None
    revision: int = 0

    @classmethod
    def load(cls, folder: Path) -> "Layout":
        file = folder / LAYOUT
        try:
            layout = msgspec.json.decode(file.read_bytes(), type=cls)
        except FileNotFoundError:
            raise BadInput(f"there is no cluster in {folder}; run `raftlab cluster up`") from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise BadInput(f"{file} is damaged: {error}") from None
        if layout.version != LAYOUT_VERSION:
            raise BadInput(
                f"{file} has format {layout.version}; this raftlab reads {LAYOUT_VERSION}"
            )
        return layout

    def save(self, folder: Path) -> None:
        staged = folder / f"{LAYOUT}.new"
        with staged.open("wb") as file:
            file.write(msgspec.json.format(msgspec.json.encode(self)) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        staged.replace(folder / LAYOUT)

    def current(self) -> dict[str, Member]:
        return {name: member for name, member in self.members.items() if not member.removed}

    def cut_links(self) -> list[tuple[str, str]]:
        side = {name: number for number, group in enumerate(self.groups) for name in group}
        return [(a, b) for a in self.members for b in self.members if side.get(a) != side.get(b)]

    def require_running(self) -> None:
        if all(member.state() == "down" for member in self.current().values()):
            raise BadInput("every node is down; run `raftlab cluster up`")

    def contact(self, timeout_seconds: float = 10) -> Contact:
        # Running ones first, since a paused one costs a client a whole retry period.
        members = sorted(self.current().values(), key=lambda each: each.state() != "running")
        addresses = [member.address for member in members]
        return Contact(addresses, timeout_seconds, cluster_id=self.cluster_id)

    def enrol(self, *, founder: bool) -> str:
        """Plan one more member, under a name that none ever had."""
        name = f"n{len(self.members) + 1}"
        taken = [at for each in self.members.values() for at in (each.address, each.advertised)]
        address = free_address(taken)
        advertised = address if self.direct else free_address([*taken, address])
        self.members[name] = Member(address, advertised, founder)
        return name


def free_address(taken: Collection[str] = ()) -> str:
    for port in random.SystemRandom().sample(_PORTS, 100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port))
            if f"{LOOPBACK}:{port}" not in taken:
                return f"{LOOPBACK}:{port}"
    raise BadInput(f"found no free port from {_PORTS.start} to {_PORTS.stop}")
