"""Strict replay: the real core takes the recorded steps, and must have the recorded effects."""

from copy import copy

import msgspec

from raftlab.nemesis.run import Run, stage
from raftlab.nemesis.schedule import Schedule, code_version
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport.errors import BadInput
from raftlab.transport.world import NotEnabled


class Diverged(BadInput):
    """The code does not do what the schedule records."""


def replay(schedule: Schedule) -> Run:
    """The verdict is worked out afresh. Raises `Diverged` at the first step that differs."""
    judge, world = stage(schedule.plan)
    with watchdog(world):
        for number, step in enumerate(schedule.steps, 1):
            try:
                world.apply(copy(step))
            except NotEnabled as reason:
                raise _refusal(schedule, number, f"cannot happen: {reason}") from None
            if world.digest != step.digest:
                raise _refusal(schedule, number, "differs from the record")
    found, announced = len(schedule.steps), schedule.recorded_steps
    if announced not in (None, found):
        raise Diverged(f"the schedule is cut off or edited: it ends at step {found} of {announced}")
    return Run(judge, world, judge.conclude())


def _refusal(schedule: Schedule, number: int, problem: str) -> Diverged:
    step = msgspec.json.encode(schedule.steps[number - 1]).decode()[:200]
    if schedule.code and schedule.code != code_version(schedule.plan.find_protocol()):
        cause = "the code has changed since the run, so try --loose"
    else:
        cause = "the schedule was edited, or is of another run"
    return Diverged(f"step {number} {step} {problem}; {cause}")
