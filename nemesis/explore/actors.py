"""The states of single actors, and what an action does to one, found by running the real code."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from raftlab.nemesis.explore.actions import Action, Receive, Restart
from raftlab.nemesis.explore.disks import Disks
from raftlab.nemesis.explore.origin import Origin
from raftlab.nemesis.explore.shelf import Shelf
from raftlab.nemesis.explore.verdicts import News
from raftlab.nemesis.watchdog import watchdog
from raftlab.node.contract import DiskRequest, Effects, Node
from raftlab.transport.world import Actor, World


class Local(NamedTuple):
    name: str
    node: Node | None
    requests: Sequence[DiskRequest]
    timers: Sequence[str]  # without their delays, since any may run out next
    disk: int
    damaged: bool


class Outcome(NamedTuple):
    local: int
    sent: tuple[int, ...]  # each is the number of the action that receives it
    for_auditor: int | None
    for_history: int | None


class Actors:
    def __init__(self, origin: Origin, names: Collection[str], time_us: int, news: News) -> None:
        self._origin, self._names, self._time_us, self._news = origin, names, time_us, news
        self._system = origin.plan.find_protocol().system
        self._disks = Disks(self._system)
        self.locals: Shelf[Local] = Shelf()
        self.actions: Shelf[Action] = Shelf()

    def number(self, actor: Actor) -> int:
        disk = self._disks.number((actor.disk, actor.storage))
        timers, requests = tuple(sorted(actor.timers)), tuple(actor.requests)
        local = Local(actor.name, actor.node, requests, timers, disk, actor.damaged)
        return self.locals.number(local)

    def flights(self, world: World) -> tuple[int, ...]:
        """As a multiset, without attempt numbers, and less those that may never arrive."""
        may_deliver = partial(self._origin.scenario.call, "may_deliver")
        numbers = (
            self.actions.number(Receive(receiver, sender, message))
            for (sender, receiver, *_), message in world.flights.items()
            if receiver in self._names and may_deliver(sender, receiver, message)
        )
        return tuple(sorted(numbers))

    def outcome(self, situation: tuple[int, int]) -> Outcome | None:
        """Of an action on a local state, in a world with no one else. None if it cannot happen."""
        actor, action = self._thaw(situation[0]), self.actions.thaw(situation[1])
        if actor.node is None and not isinstance(action, Restart):
            return None
        plan = self._origin.plan
        world = World(self._system, plan.cluster(), plan.options, self._news)
        world.now, world.actors[actor.name] = self._time_us, actor
        if isinstance(action, Receive):
            world.flights[action.sender, actor.name, "", (), 0] = action.message
        with watchdog(world):
            self._origin.performer.perform(world, action, number=0)
        return Outcome(self.number(actor), self.flights(world), *self._news.take())

    def _thaw(self, number: int) -> Actor:
        name, node, requests, timers, disk_number, damaged = self.locals.thaw(number)
        disk, storage = self._disks.thaw(disk_number)
        if node:
            node.effects = Effects()
        return Actor(name, disk, damaged, node, storage, list(requests), dict.fromkeys(timers, 0))
