"""A failing run in the form that the shrinker edits."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any, NamedTuple

import attrs
from msgspec.structs import replace

from raftlab.nemesis.loose import stall_of
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import Run, stage
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport import steps
from raftlab.transport.steps import MessageId, Step
from raftlab.transport.world import is_client


class Move(NamedTuple):
    """A step, with what it brought about when it was last taken."""

    step: Step
    sent: Sequence[MessageId] = ()
    wrote: bool = False
    # If not None, all that comes of it is then delivered and confirmed, but for these actors.
    settles_without: Collection[str] | None = None

    def changed(self, **fields: Any) -> "Move":
        return self._replace(step=replace(self.step, **fields))

    def at(self, time: int) -> "Move":
        return self.changed(time=time)


@attrs.frozen
class Draft:
    plan: Plan
    moves: Sequence[Move]
    heal: steps.Heal | None = None  # of a stall, whose healed phase is made anew each time

    def __len__(self) -> int:
        return len(self.moves)

    def with_moves(self, moves: Sequence[Move]) -> "Draft":
        return Draft(self.plan, moves, self.heal)

    def with_options(self, options: dict[str, Any]) -> "Draft":
        return Draft(replace(self.plan, options=options), self.moves, self.heal)

    def without(self, begin: int, end: int) -> "Draft":
        return self.with_moves([*self.moves[:begin], *self.moves[end:]])

    def actors(self) -> list[str]:
        names = dict.fromkeys(move.step.actor for move in self.moves)
        return [name for name in names if name != steps.NEMESIS]

    def servers(self) -> list[str]:
        return [name for name in self.actors() if not is_client(name)]

    def causes(self) -> list[Step]:
        return [move.step for move in self.moves if not is_reaction(move.step)]

    def first_timer(self) -> steps.Timer | None:
        """Of a server. In most protocols it is what gets a new cluster going."""
        timers = (move.step for move in self.moves if isinstance(move.step, steps.Timer))
        return next((step for step in timers if not is_client(step.actor)), None)

    def smaller_sizes(self) -> list[int]:
        return sorted({size for size in self.plan.find_protocol().sizes if size < self.plan.nodes})

    def shape(self) -> int:
        """Equal for drafts that differ only in options, times and values."""
        return hash(tuple((m.step.actor, type(m.step), tuple(m.sent)) for m in self.moves))


def draft_of(run: Run) -> Draft:
    """A message that no step delivers is as good as lost, so drops need no steps."""
    stall = stall_of(run)
    idle = steps.Drop | steps.Note | steps.Action if stall is None else steps.Drop | steps.Mark
    _, world = stage(run.plan, recorded=False)
    moves = []
    with watchdog(world):
        for step in run.steps:
            effects = world.apply(copy(step))
            if not isinstance(step, idle):
                moves.append(Move(step, world.sent, bool(effects.disk)))
    return Draft(run.plan, moves, stall and stall.heal)


def is_reaction(step: Step) -> bool:
    """Whether a fair scheduler would take this step by itself."""
    if isinstance(step, steps.Confirm):
        return step.failure is None
    return isinstance(step, steps.Transit | steps.Flush | steps.Mark)
