"""What a search can do next, and the steps of a world that each action stands for."""

import attrs
import msgspec

from raftlab.nemesis.explore.keys import key_of
from raftlab.node.contract import Message
from raftlab.transport import steps
from raftlab.transport.errors import BadInput
from raftlab.transport.world import NotEnabled, World

MOST_CONFIRMS = 10_000
EVERY_CHANGE = 1_000_000  # more file operations than any group of requests takes


class Action(msgspec.Struct, frozen=True):
    """It touches one actor only, which is what lets a search remember its outcome."""

    actor: str

    def to_steps(self, world: World) -> list[steps.Step]:
        raise NotImplementedError


class TimeOut(Action, frozen=True):
    timer: str

    def to_steps(self, world: World) -> list[steps.Step]:
        return [steps.Timer(world.now, self.actor, self.timer)]


class Tell(Action, frozen=True):
    """An operator's command, or the start of a client's operation."""

    message: Message

    def to_steps(self, world: World) -> list[steps.Step]:
        return [steps.Command(world.now, self.actor, self.message)]


class Receive(Action, frozen=True):
    """Names a message by its contents, so that copies of it are all alike."""

    sender: str
    message: Message
    keep: bool = False

    def to_steps(self, world: World) -> list[steps.Step]:
        for (sender, receiver, kind, label, attempt), sent in world.flights.items():
            if (sender, receiver) == (self.sender, self.actor) and self._names(sent):
                return [steps.Deliver(world.now, receiver, sender, kind, label, attempt, self.keep)]
        raise NotEnabled(f"{self.message} is not in flight")

    def _names(self, sent: Message) -> bool:
        return sent is self.message or key_of(sent) == key_of(self.message)


class FinishWrite(Action, frozen=True):
    """The disk carries out the oldest request, and confirms it."""

    def to_steps(self, world: World) -> list[steps.Step]:
        return [steps.Confirm(world.now, self.actor, len(world.actors[self.actor].requests) - 1)]


class Restart(Action, frozen=True):
    """A power cut, if the node has ever run, and then a start."""

    landed: int = 0  # how many unconfirmed requests reach the disk first

    def to_steps(self, world: World) -> list[steps.Step]:
        start = steps.Start(world.now, self.actor)
        if self.actor not in world.actors:
            return [start]
        crash = steps.Crash(world.now, self.actor, power_loss=True)
        if self.landed:
            crash.left = len(world.actors[self.actor].requests) - self.landed
            crash.changes = EVERY_CHANGE
        return [crash, start]


@attrs.frozen
class Performer:
    slow_disks: bool = False
    skews: dict[str, int] = attrs.Factory(dict)  # of the clocks, which all stand still

    def perform(self, world: World, action: Action, number: int | None = None) -> None:
        """Unless disks are slow, all writes are confirmed too. A search numbers its actions."""
        if number is not None:
            world.apply(steps.Action(world.now, steps.NEMESIS, number))
        skew = self.skews.get(action.actor, 0)
        for step in action.to_steps(world):
            step.skew = skew
            world.apply(step)
        for _ in range(MOST_CONFIRMS):
            if self.slow_disks or not world.actors[action.actor].requests:
                return
            world.apply(steps.Confirm(world.now, action.actor, skew=skew))
        raise BadInput(f"{action.actor} never stops writing; give the scenario slow_disks=True")
