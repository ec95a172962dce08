"""What each step of a run brought about. A schedule holds no payloads, so it is run again."""

from collections.abc import Callable, Sequence
from copy import copy

import attrs

from raftlab.nemesis.history import Event
from raftlab.nemesis.judge import Judge
from raftlab.nemesis.run import Run, stage
from raftlab.nemesis.watchdog import watchdog
from raftlab.node.contract import Message
from raftlab.transport import steps
from raftlab.transport.steps import MessageId, Step
from raftlab.transport.world import RAISED


@attrs.frozen
class Scene:
    index: int
    step: Step
    newcomer: bool  # its actor had never run before
    message: Message | None  # that was delivered, or given as a command
    sent: Sequence[MessageId]
    phrases: Sequence[str]  # its observations, in the protocol's words
    events: Sequence[Event]  # that it added to the history
    unconfirmed: int  # how many disk requests were waiting before it

    def is_plain_start(self) -> bool:
        return self.newcomer and type(self.step) is steps.Start and not self.sent


def scenes_of(run: Run) -> list[Scene]:
    judge, world = stage(run.plan)
    with watchdog(world):
        return [scene_of(judge, i, copy(step), world.apply) for i, step in enumerate(run.steps)]


def scene_of(judge: Judge, index: int, step: Step, apply: Callable[[Step], object]) -> Scene:
    """Have `apply` take the step in the judge's world, and see what comes of it."""
    world, log, events = judge.world, judge.log, judge.history.events
    assert world is not None and log is not None
    actor, known_events = world.actors.get(step.actor), len(events)
    unconfirmed = len(actor.requests) if actor else 0
    message = world.flights.get(step.message_id()) if type(step) is steps.Deliver else None
    log.clear()
    apply(step)
    phrases = (
        f"raises {seen[1]}" if seen[0] == RAISED else judge.protocol.phrase(seen)
        for _, _, seen in log
    )
    return Scene(
        index=index,
        step=step,
        newcomer=actor is None,
        message=step.message if isinstance(step, steps.Command) else message,
        sent=world.sent,
        phrases=list(filter(None, phrases)),
        events=[e for e in events[known_events:] if e["process"] != steps.NEMESIS],
        unconfirmed=unconfirmed,
    )
