"""Takes a world's steps one at a time, in a seeded order, but for what a script holds back."""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

import attrs

from raftlab.nemesis.watchdog import watchdog
from raftlab.node.contract import Message
from raftlab.transport import steps
from raftlab.transport.errors import choose
from raftlab.transport.steps import DropReason, Link, MessageId, Step
from raftlab.transport.world import World

STEPS_PER_BEAT = 10_000  # so quick that a script's own steps hardly bring a timeout closer

Kind = str | type[Message]


class Flight(NamedTuple):
    """A message on its way."""

    sender: str
    receiver: str
    message: Message


def _name_of(kind: Kind | None) -> str | None:
    return kind.__name__ if isinstance(kind, type) else kind


@attrs.frozen
class Pattern:
    """Picks messages out. What is left as None matches any."""

    kind: str | None = attrs.field(converter=_name_of)
    sender: str | None = None
    receiver: str | None = None

    @classmethod
    def within(cls, world: World, kind: Kind | None, *ends: str | None) -> "Pattern":
        """Refuses a kind of message that the world's protocol does not have."""
        pattern = cls(kind, *ends)
        if pattern.kind:
            choose("message", pattern.kind, world.system.codec.kinds)
        return pattern

    def matches(self, id: MessageId) -> bool:
        return (
            self.sender in (None, id[0])
            and self.receiver in (None, id[1])
            and self.kind in (None, id[2])
        )

    def __str__(self) -> str:
        ends = f"from {self.sender or 'anyone'} to {self.receiver or 'anyone'}"
        return f"{self.kind or 'message'} {ends}"


class Stepper:
    def __init__(self, world: World, random: Random, beat_us: int) -> None:
        self.world, self.random = world, random
        self.cut: set[Link] = set()
        self.holds: list[Pattern] = []
        self.held_disks: set[str] = set()
        self.now = 0
        self._step_us = max(1, beat_us // STEPS_PER_BEAT)
        self._due: dict[tuple[str, str], int] = {}

    def apply(self, make: Callable[..., Step], actor: str, *fields: object, **more: object) -> None:
        self.now += self._step_us
        world = self.world
        with watchdog(world):
            effects = world.apply(make(self.now, actor, *fields, **more))
        for timer, delay_us in effects.timers:
            self._due[actor, timer] = self.now + (delay_us or 0)
        for id in world.sent if effects.sends else ():
            if id[:2] in self.cut:
                self.drop(id, "cut-at-send")

    def deliver(self, id: MessageId, keep: bool = False) -> None:
        sender, receiver, *rest = id
        if (sender, receiver) in self.cut:
            self.drop(id, "cut-at-delivery")
        elif not self.world.is_up(receiver):
            self.drop(id, "receiver-absent")
        else:
            self.apply(steps.Deliver, receiver, sender, *rest, keep=keep)

    def drop(self, id: MessageId, reason: DropReason = "lost") -> None:
        sender, receiver, *rest = id
        self.apply(steps.Drop, receiver, sender, *rest, reason=reason)

    def work(self) -> bool:
        """Deliver one message or finish one write to disk, if any is waiting."""
        oldest: dict[Link, MessageId] = {}  # a link keeps its order, but for what is held
        for id in self.world.flights:
            if id[:2] not in oldest and not any(hold.matches(id) for hold in self.holds):
                oldest[id[:2]] = id
        actors = self.world.actors.values()
        disks = [a.name for a in actors if a.requests and a.name not in self.held_disks]
        if not oldest and not disks:
            return False
        chosen = self.random.choice((*oldest.values(), *disks))
        if isinstance(chosen, str):
            self.apply(steps.Confirm, chosen)
        else:
            self.deliver(chosen)  # type: ignore[arg-type]
        return True

    def wait(self, until_us: int) -> bool:
        """Let time pass up to the next timer and fire it, unless the given time comes first."""
        due, actor, timer = min(self._timers(), default=(until_us + 1, "", ""))
        self.now = max(self.now, min(due, until_us))
        if due <= until_us:
            self.apply(steps.Timer, actor, timer)
        return due <= until_us

    def _timers(self) -> Iterator[tuple[int, str, str]]:
        for name, actor in self.world.actors.items():
            for timer in actor.timers:
                yield self._due[name, timer], name, timer

    def take_back(self) -> None:
        """Go on from where another driver left the world. Timers start afresh."""
        self.now = self.world.now
        self._due = {
            (name, timer): self.now + delay_us
            for name, actor in self.world.actors.items()
            for timer, delay_us in actor.timers.items()
        }
