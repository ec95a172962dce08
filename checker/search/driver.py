"""Decide how hard to search, and where."""

from bisect import bisect_left
from collections.abc import Generator

from raftlab.checker.budget import Budget, Portion, PortionSpent
from raftlab.checker.machine import Conflict, Machine, Order
from raftlab.checker.operation import NEVER
from raftlab.checker.search.sweep import Sweep

FIRST_WIDTH = 4
FIRST_REWIND = 8
_MARGIN = 2
_SLICE_STEPS = 2000

# Yields between attempts, so that a hard key cannot starve the others.
Search = Generator[None, None, Order | Conflict]


def search(machine: Machine, budget: Budget, *, use_slices: bool = True) -> Search:
    budget.spend(1 + len(machine.operations) // 8)
    sweep = Sweep(machine, budget)
    if not sweep.follow_rules_of_thumb(sweep.end):
        if (verdict := machine.shortcut()) is not None:
            return verdict
        while not sweep.go_narrow(sweep.end):
            if conflict := (yield from _get_unstuck(sweep, use_slices)):
                return conflict
    return sweep.order()


def _get_unstuck(sweep: Sweep, use_slices: bool) -> Generator[None, None, Conflict | None]:
    """Try again, wider and from further back, until the sweep gets past or is proved stuck."""
    stuck, due = sweep.rank, sweep.schedule.due
    width, distance, reach = FIRST_WIDTH, FIRST_REWIND, 1
    while True:
        steps_before = sweep.budget.steps
        sweep.rewind(stuck - distance)
        if sweep.go_wide(min(stuck + 1 + _MARGIN, sweep.end), width):
            return None
        if sweep.exact:
            return Conflict(due[sweep.rank])
        stuck = max(stuck, sweep.rank)
        if use_slices and width > FIRST_WIDTH:
            share = Portion(sweep.budget, _SLICE_STEPS + sweep.budget.steps - steps_before)
            try:
                while reach < len(sweep.machine.operations):
                    if conflict := refute_near(sweep.machine, due[stuck], reach, share):
                        return conflict
                    reach *= 2
            except PortionSpent:
                pass
        width, distance = width * 3, distance * 3
        yield


def refute_near(machine: Machine, culprit: int, reach: int, budget: Budget) -> Conflict | None:
    """Try to refute the slice of the culprit and the operations called near its return."""
    operations = machine.operations
    budget.spend(len(operations) // 64)
    end = operations[culprit].ret
    # Operations are in the order of their calls, so the neighbours in time are neighbours here.
    last = bisect_left(operations, end, key=lambda op: op.call)
    near = range(max(0, last - reach), min(last + reach // 2, len(operations)))
    suspects = {culprit, *(index for index in near if operations[index].ret != NEVER)}
    return Conflict(culprit, suspects) if refute(machine.slice(suspects), budget) else None


def refute(machine: Machine, budget: Budget) -> Conflict | None:
    """Search to the end, without slicing."""
    attempts = search(machine, budget, use_slices=False)
    try:
        while True:
            next(attempts)
    except StopIteration as end:
        return end.value if isinstance(end.value, Conflict) else None
