"""Loose replay: changed code follows a schedule as far as its steps still apply."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import attrs

from raftlab.nemesis.follower import Follower
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.replay import Diverged, replay
from raftlab.nemesis.run import Run
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport.steps import Deadline, Heal, Mark, Step


class Stall(NamedTuple):
    position: int  # of the step that begins the healed phase
    heal: Heal


@attrs.frozen
class Followed:
    run: Run
    followed: int  # how many of the offered steps were taken
    offered: int  # the schedule's steps, less a healed phase that was made anew
    exact: bool = False  # the run is the recorded one, effects and all
    healed_anew: bool = False

    @classmethod
    def exactly(cls, run: Run) -> "Followed":
        return cls(run, len(run.steps), len(run.steps), exact=True)


def follow(schedule: Schedule, plan: Plan | None = None) -> Followed:
    """Take the steps that still apply, under the schedule's own plan or another, and judge."""
    plan = plan or schedule.plan
    if plan == schedule.plan:
        try:
            return Followed.exactly(replay(schedule))
        except Diverged:
            pass
    for steps, heal in _readings(schedule.steps):
        followed = _follow(plan, steps, heal)
        if followed.run.violation:
            break
    return followed


def stall_of(run: Run) -> Stall | None:
    """The healed phase in which the run failed to recover, if that is how it failed."""
    stalled = run.violation and run.violation.property in ("liveness", "convergence")
    return missed_heal(run.steps) if stalled else None


def missed_heal(steps: Sequence[Step]) -> Stall | None:
    latest = missed = None
    for position, step in enumerate(steps):
        if isinstance(step, Heal):
            latest = Stall(position, step)
        elif isinstance(step, Deadline):
            missed = latest
    return missed


def _readings(steps: Sequence[Step]) -> Iterator[tuple[Sequence[Step], Heal | None]]:
    """A stall may begin during healing, so the recorded phase first gets a turn as a fault."""
    stall = missed_heal(steps)
    if stall is None:
        yield steps, None
        return
    if any(not isinstance(step, Mark) for step in steps[stall.position :]):
        yield steps, stall.heal
    yield steps[: stall.position], stall.heal


def _follow(plan: Plan, steps: Sequence[Step], heal: Heal | None) -> Followed:
    follower = Follower(plan)
    with watchdog(follower.world):
        taken = sum(follower.offer(copy(step)) for step in steps if not follower.judge.violation)
        healed = heal is not None and follower.heal(heal)
    return Followed(follower.conclude(), taken, len(steps), healed_anew=healed)
