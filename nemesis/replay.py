"""Strict replay: the real core takes the recorded steps, and must have the recorded effects."""

from copy import copy

from raftlab.nemesis.run import Run, stage
from raftlab.nemesis.schedule import Schedule, code_version
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport.errors import BadInput
from raftlab.transport.steps import Step
from raftlab.transport.world import NotEnabled, World


class Diverged(BadInput):
    """The code does not do what the schedule records."""


def replay(schedule: Schedule) -> Run:
    """The verdict is worked out afresh. Raises `Diverged` at the first step that differs."""
    judge, world = stage(schedule.plan)
    with watchdog(world):
        for index, step in enumerate(schedule.steps):
            retake(world, schedule, index, copy(step))
    demand_whole(schedule)
    return Run(judge, world, judge.conclude())


def demand_whole(schedule: Schedule) -> None:
    found, announced = len(schedule.steps), schedule.recorded_steps
    if announced not in (None, found):
        raise Diverged(f"the schedule is cut off or edited: it ends at step {found} of {announced}")


def retake(world: World, schedule: Schedule, index: int, step: Step) -> None:
    """Apply `step`, a copy of the recorded one, and demand the recorded effects."""
    try:
        world.apply(step)
    except NotEnabled as reason:
        raise _refusal(schedule, index + 1, f"cannot happen: {reason}") from None
    if world.digest != schedule.steps[index].digest:
        raise _refusal(schedule, index + 1, "differs from the record")


def _refusal(schedule: Schedule, number: int, problem: str) -> Diverged:
    step = schedule.steps[number - 1].excerpt()
    if schedule.code and schedule.code != code_version(schedule.plan.find_protocol()):
        cause = "the code has changed since the run, so try `raftlab replay --loose`"
    else:
        cause = "the schedule was edited, or is of another run"
    return Diverged(f"step {number} {step} {problem}; {cause}")
