"""The adapter that a user writes: how to start a node, and how to do an operation."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from raftlab.nemesis.faults import FAULTS
from raftlab.nemesis.protocol import Options, Protocol
from raftlab.nemesis.script import Fault
from raftlab.nemesis.workloads import WORKLOADS, Command, Workload
from raftlab.node.contract import Node


@attrs.frozen(kw_only=True)
class Site:
    """One node's place in a run. Every address is `HOST:PORT` on loopback."""

    name: str
    data: Path  # a folder of its own, empty at the first start and kept across kills
    client_address: str  # where it is to listen for clients
    peer_address: str  # where it is to listen for peers
    peers: Mapping[str, str]  # where each node, itself included, is to be dialled: at its proxy
    options: Options
    timeout_seconds: float  # after which an operation should give up


@attrs.frozen(kw_only=True, eq=False)
class OutsideSystem(Protocol):
    """`perform` and `leads` may block, since each call has a thread.

    `perform` returns the command's result. It raises `ConnectionRefusedError` or `DidNotHappen` if
    the command took no effect, and any other `OSError` or `MayHaveHappened` if that is in doubt.
    """

    replayable: ClassVar[bool] = False

    start: Callable[[Site], Sequence[str]]  # the command line of a node, for every life
    perform: Callable[[Site, Command], Any]
    leads: Callable[[Site], bool] | None = None  # lets faults be aimed at leaders and elections

    server: type[Node] = Node
    promises: Sequence[str] = ("linearizable", "liveness")
    workloads: Mapping[str, Workload] = {"register": WORKLOADS["register"]}
    # The other kinds need the program's help. Real runs are few, so each has all of these.
    faults: Mapping[str, Fault] = {
        kind: attrs.evolve(FAULTS[kind], weight=float("inf"))
        for kind in ("partition", "kill", "pause")
    }
    sizes: Sequence[int] = (3,)
    beat_us: int = 500_000
    triggers: Sequence[str] = ("elected",)
