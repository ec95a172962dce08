"""Loose replay: changed code follows a schedule as far as its steps still apply."""

from collections.abc import Iterator, Sequence
from copy import copy

import attrs

from raftlab.nemesis.follower import Follower
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.replay import Diverged, replay
from raftlab.nemesis.run import Run
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport.steps import Deadline, Heal, Step


@attrs.frozen
class Followed:
    run: Run
    followed: int  # how many of the offered steps were taken
    offered: int  # the schedule's steps, less a healed phase that was made anew
    exact: bool = False  # the run is the recorded one, effects and all
    healed_anew: bool = False


def follow(schedule: Schedule, plan: Plan | None = None) -> Followed:
    """Take the steps that still apply, under the schedule's own plan or another, and judge."""
    plan = plan or schedule.plan
    if plan == schedule.plan:
        try:
            return Followed(replay(schedule), len(schedule.steps), len(schedule.steps), exact=True)
        except Diverged:
            pass
    for steps, heal in _readings(schedule.steps):
        followed = _follow(plan, steps, heal)
        if followed.run.violation:
            break
    return followed


def missed_heal(steps: Sequence[Step]) -> int | None:
    """Where the healed phase begins, in a run that ended by missing a deadline."""
    if not any(type(step) is Deadline for step in steps):
        return None
    return max((index for index, step in enumerate(steps) if type(step) is Heal), default=None)


def _readings(steps: Sequence[Step]) -> Iterator[tuple[Sequence[Step], Heal | None]]:
    """A stall may begin during healing, so that phase gets a second turn as part of the faults."""
    index = missed_heal(steps)
    if index is None:
        yield steps, None
        return
    heal = steps[index]
    assert isinstance(heal, Heal)
    if index + 2 < len(steps):
        yield steps, heal
    yield steps[:index], heal


def _follow(plan: Plan, steps: Sequence[Step], heal: Heal | None) -> Followed:
    follower = Follower(plan)
    with watchdog(follower.world):
        taken = sum(follower.offer(copy(step)) for step in steps if not follower.judge.violation)
        healed = heal is not None and follower.heal(heal)
    return Followed(follower.conclude(), taken, len(steps), healed_anew=healed)
