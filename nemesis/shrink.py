"""Cuts a failing run down, while the same property still breaks."""

import time

from raftlab.nemesis.loose import follow, missed_heal
from raftlab.nemesis.replay import replay
from raftlab.nemesis.run import Run
from raftlab.nemesis.schedule import Schedule
from raftlab.transport.errors import BadInput


def shrink(schedule: Schedule, budget_seconds: float) -> Run:
    """A run that replays exactly, breaks the same property, and is no longer."""
    deadline = time.monotonic() + budget_seconds
    best = replay(schedule)
    if best.violation is None:
        raise BadInput("this run breaks no property, so there is nothing to shrink")
    broken, size = best.violation.property, len(best.steps) // 2
    while size and missed_heal(best.steps) is None:
        for end in range(len(best.steps), 0, -size):
            if time.monotonic() > deadline:
                return best
            kept = best.steps[: max(0, end - size)] + best.steps[end:]
            run = follow(Schedule(best.plan, kept)).run
            if run.violation and run.violation.property == broken:
                best = run
        size //= 2
    return best
