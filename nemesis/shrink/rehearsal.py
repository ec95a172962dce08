"""Runs an edited draft, and finds for each delivery the message that now plays its part.

An edit shifts terms, indexes and request ids, so labels cannot be trusted. What lasts is which
step sent a message, on which link, and of what kind.
"""

from collections import defaultdict, deque
from collections.abc import Collection
from copy import copy
from enum import Enum

import attrs

from raftlab.nemesis.follower import Follower
from raftlab.nemesis.shrink.draft import Draft, Move
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport import steps
from raftlab.transport.steps import MessageId, Step
from raftlab.transport.world import damageable_bytes, is_client

Channel = tuple[str, str, str]  # sender, receiver and kind

MOST_STEPS_TO_SETTLE = 300


class Fill(Enum):
    """When to deliver messages, and confirm writes, that the draft has no step for."""

    NEVER = "never"
    ON_DEMAND = "when a delivery finds no message"
    AT_ONCE = "at once"


@attrs.frozen
class Manner:
    fill: Fill = Fill.NEVER
    reach: int = 20  # a link is filled only within so many moves of a delivery on it
    borrows: bool = False  # a delivery may take a message that was lost in the draft


STRICTLY = Manner()


def rehearse(draft: Draft, manner: Manner, recorded: bool = False) -> "Rehearsal":
    rehearsal = Rehearsal(draft, manner, recorded)
    with watchdog(rehearsal.world):
        rehearsal.perform()
    return rehearsal


class Rehearsal:
    def __init__(self, draft: Draft, manner: Manner, recorded: bool) -> None:
        self.draft, self.manner = draft, manner
        self.follower = Follower(draft.plan, recorded)
        self.world, self.judge = self.follower.world, self.follower.judge
        self.taken: list[Move] = []
        self._position = 0
        self._skews: dict[str, int] = {}
        self._stand_ins: dict[MessageId, MessageId] = {}  # by the draft's name for each
        self._owed: list[MessageId] = []  # the last move sent these in the draft, but not here
        self._new: dict[Channel, deque[MessageId]] = defaultdict(deque)
        self._chores: deque[MessageId | str] = deque()  # new messages, and nodes with new writes
        self._deliveries: dict[frozenset[str], list[int]] = defaultdict(list)
        self._awaited: set[MessageId] = set()
        if manner.fill is not Fill.NEVER or manner.borrows:
            for position, (step, *_) in enumerate(draft.moves):
                if type(step) is steps.Deliver:
                    self._deliveries[frozenset((step.sender, step.actor))].append(position)
                    self._awaited.add(step.message_id())

    def perform(self) -> None:
        judge, at_once = self.judge, self.manner.fill is Fill.AT_ONCE
        for position, move in enumerate(self.draft.moves):
            self._position = position
            if step := self._adapt(move.step):
                self._take(step, move)
            if at_once or move.settles_without is not None:
                self._settle(move.step, move.settles_without)
            if judge.violation:
                return
        if self.draft.heal:
            self.follower.heal(self.draft.heal)

    def _adapt(self, step: Step) -> Step | None:
        if type(step) is steps.Deliver:
            id = self._match(step)
            if id is None and self.manner.fill is Fill.ON_DEMAND:
                self._settle(step, until=step.message_id()[:3])
                id = self._match(step)
            return id and _delivery(step, id)
        step = copy(step)
        if type(step) is steps.Confirm and step.left and step.actor in self.world.actors:
            step.left = min(step.left, len(self.world.actors[step.actor].requests) - 1)
        elif type(step) is steps.Damage and step.actor in self.world.actors:
            step.offset %= damageable_bytes(self.world.actors[step.actor]) or 1
        return step

    def _match(self, step: steps.Deliver) -> MessageId | None:
        wanted, flights = step.message_id(), self.world.flights
        id = self._stand_ins.get(wanted)
        if id in flights:
            return id
        new = self._new.get(wanted[:3])
        while new:
            id = new.popleft()
            if id in flights:
                self._stand_ins[wanted] = id
                return id
        return self._borrow(wanted) if self.manner.borrows else None

    def _borrow(self, wanted: MessageId) -> MessageId | None:
        for old, id in reversed(self._stand_ins.items()):
            if old[:3] == wanted[:3] and old not in self._awaited and id in self.world.flights:
                return id
        return None

    def _take(self, step: Step, move: Move | None = None) -> None:
        if not self.follower.offer(step):
            return
        sent, wrote = self.world.sent, bool(self.follower.effects.disk)
        self.taken.append(Move(step, sent, wrote))
        if step.skew:
            self._skews[step.actor] = step.skew
        if move and sent == move.sent:
            self._owed = []
            for id in sent:
                self._stand_ins[id] = id
        else:
            if move:
                self._owed = list(move.sent)
            for id in sent:
                self._cast(id)
        if wrote and not (move and move.wrote):
            self._chores.append(step.actor)

    def _cast(self, id: MessageId) -> None:
        """Give a message the part of one that is owed, or else count it as new."""
        channel = id[:3]
        for old in self._owed:
            if old[:3] == channel:
                self._owed.remove(old)
                self._stand_ins[old] = id
                return
        self._new[channel].append(id)
        self._chores.append(id)

    def _settle(
        self, after: Step, without: Collection[str] | None = None, until: Channel | None = None
    ) -> None:
        chores, time = self._chores, after.time
        for _ in range(MOST_STEPS_TO_SETTLE):
            if not chores or self.judge.violation or (until and self._new.get(until)):
                return
            chore = chores.popleft()
            if isinstance(chore, str):
                if not without or chore not in without:
                    self._take(steps.Confirm(time, chore, skew=self._skews.get(chore, 0)))
                continue
            sender, receiver, kind, label, attempt = chore
            if self._is_open(sender, receiver) if without is None else receiver not in without:
                skew = self._skews.get(receiver, 0)
                self._take(steps.Deliver(time, receiver, sender, kind, label, attempt, skew=skew))

    def _is_open(self, sender: str, receiver: str) -> bool:
        if is_client(sender) or is_client(receiver):
            return True
        positions = self._deliveries.get(frozenset((sender, receiver)), ())
        return any(abs(position - self._position) <= self.manner.reach for position in positions)


def _delivery(step: steps.Deliver, id: MessageId) -> steps.Deliver:
    step = copy(step)
    step.label, step.attempt = id[3], id[4]
    return step
