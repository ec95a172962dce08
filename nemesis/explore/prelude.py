"""Scripted steps that bring a cluster to where a search begins."""

from typing import Any

from raftlab.nemesis.explore.actions import Action, Performer, Receive, Restart, Tell, TimeOut
from raftlab.nemesis.judge import Judge
from raftlab.node.client import Invoke, Meet
from raftlab.node.contract import Message
from raftlab.transport import steps
from raftlab.transport.errors import BadInput
from raftlab.transport.world import World, is_client

MOST_DELIVERIES = 10_000


class Prelude:
    """Each call confirms all writes, and none counts against the scenario's quotas."""

    def __init__(self, judge: Judge, world: World) -> None:
        self._judge, self._world = judge, world

    def start(self, name: str) -> None:
        """Start a node, or crash and restart it. Client c2 asks server n2 first, and so on."""
        self._perform(Restart(name))
        if is_client(name) and name[1:].isdecimal():
            servers = tuple(self._world.cluster)
            first = (int(name[1:]) - 1) % len(servers)
            self.command(name, Meet(servers[first:] + servers[:first]))

    def time_out(self, name: str, timer: str) -> None:
        self._perform(TimeOut(name, timer))

    def command(self, name: str, message: Message) -> None:
        self._perform(Tell(name, message))

    def invoke(self, client: str, operation: Any) -> None:
        """Begin an operation: a command, "read" or "write"."""
        if client not in self._world.actors:
            self.start(client)
        self.command(client, invocation(self._judge, operation, last_id(self._judge) + 1))

    def deliver(self, *among: str) -> None:
        """Deliver messages, oldest first, until none is left between these actors, or any."""
        for _ in range(MOST_DELIVERIES):
            due = (
                Receive(receiver, sender, message)
                for (sender, receiver, *_), message in self._world.flights.items()
                if not among or (sender in among and receiver in among)
                if self._world.is_up(receiver)
            )
            if (action := next(due, None)) is None:
                return
            self._perform(action)
        raise BadInput(f"the prelude delivered {MOST_DELIVERIES} messages, and more keep coming")

    def lose_all(self) -> None:
        """Drop every message in flight."""
        for sender, receiver, kind, label, attempt in list(self._world.flights):
            self._world.apply(steps.Drop(self._world.now, receiver, sender, kind, label, attempt))

    def _perform(self, action: Action) -> None:
        Performer().perform(self._world, action)


def last_id(judge: Judge) -> int:
    return max(judge.history.positions, default=0)


def invocation(judge: Judge, operation: Any, id: int) -> Invoke:
    workload = judge.history.workload
    if operation == "read":
        return Invoke(id, workload.read("k0"), read_only=True)
    if operation == "write":
        return Invoke(id, workload.write(judge.plan.random(f"write {id}"), "k0", id, None))
    if not isinstance(operation, list | tuple) or len(operation) < 2:
        example = '"read", "write" or a command such as ["get", "k0"]'
        raise BadInput(f"the operation {operation!r} is not {example}")
    return Invoke(id, list(operation), list(operation) == workload.read(operation[1]))
